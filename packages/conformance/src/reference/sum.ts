/** A compensated sum, so that the reference's own error does not grow with the length. */
export class Sum {
  #total = 0;
  #lost = 0;

  add(term: number): void {
    const total = this.#total + term;
    const absorbed = total - this.#total;
    this.#lost += this.#total - (total - absorbed) + (term - absorbed);
    this.#total = total;
  }

  get value(): number {
    return Number.isFinite(this.#total) ? this.#total + this.#lost : this.#total;
  }
}

export function sum(terms: Float64Array): number {
  const total = new Sum();
  for (let i = 0; i < terms.length; i++) total.add(terms[i]!);
  return total.value;
}

export function sumOfMagnitudes(terms: Float64Array): number {
  let total = 0;
  for (let i = 0; i < terms.length; i++) total += Math.abs(terms[i]!);
  return total;
}
