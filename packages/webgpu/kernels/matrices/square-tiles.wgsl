// Walks a batch of `[n, n]` as one tall matrix, four cells an invocation. Tiles are high enough that reading the
// mirrored cells uses whole cache sectors.
#param lines u32
#param n u32
#param across u32
#param width u32
#param height u32

struct Cell { isLive: bool, matrix: u32, row: u32, column: u32, index: u32, mirror: u32 }

fn cellOf(group: u32, k: u32) -> Cell {
  let within = local + k * THREADS;
  let down = within / params.width;
  let line = group / params.across * params.height + down;
  let column = group % params.across * params.width + within - down * params.width;
  let matrix = line / params.n;
  let row = line - matrix * params.n;
  let isLive = down < params.height && line < params.lines && column < params.n;
  return Cell(isLive, matrix, row, column, line * params.n + column, (line - row + column) * params.n + row);
}
