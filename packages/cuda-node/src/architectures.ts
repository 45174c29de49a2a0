/** Each file in kernels/ is built for each of these, as PTX and as the machine code that scripts/build.ts chooses. */
export const ARCHITECTURES = [90, 80, 75] as const;
