/** Each file in kernels/ is built for each of these. The lowest is PTX alone, which the driver compiles on first use. */
export const ARCHITECTURES = [90, 80, 75] as const;
