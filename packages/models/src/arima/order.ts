export type Order = readonly [p: number, d: number, q: number];
export type SeasonalOrder = readonly [P: number, D: number, Q: number, period: number];

export interface Orders {
  readonly order: Order;
  /** All 0 if there is no season. */
  readonly seasonal: SeasonalOrder;
}

export const NO_SEASON: SeasonalOrder = [0, 0, 0, 0];

/** The four polynomials, in the order that their coefficients stand among the parameters. */
export const POLYNOMIALS = ['ar', 'ma', 'seasonalAr', 'seasonalMa'] as const;

export function degreesOf({ order, seasonal }: Orders): [p: number, q: number, P: number, Q: number] {
  return [order[0], order[2], seasonal[0], seasonal[2]];
}

export function coefficientCount({ order, seasonal }: Orders): number {
  return order[0] + order[2] + seasonal[0] + seasonal[2];
}

/** How many values differencing uses up. */
export function lagsOf({ order, seasonal }: Orders): number {
  return order[1] + seasonal[1] * seasonal[3];
}

/** The states of the differenced series. */
export function armaStatesOf({ order: [p, , q], seasonal: [P, , Q, period] }: Orders): number {
  return Math.max(p + P * period, q + Q * period + 1);
}

export function nameOf({ order, seasonal }: Orders): string {
  return `ARIMA(${order.join(', ')})${seasonal[3] ? `(${seasonal.slice(0, 3).join(', ')})[${seasonal[3]}]` : ''}`;
}
