/**
 * The logits become softcap · tanh(x / softcap) / temperature, and -Infinity stays a mask. The greatest logit comes off
 * before the division, so that a shared offset costs no accuracy. Both lie between 10⁻³⁰ and 10³⁰.
 */
export interface LogitScale {
  /** 0 for none. */
  softcap: number;
  temperature: number;
}
