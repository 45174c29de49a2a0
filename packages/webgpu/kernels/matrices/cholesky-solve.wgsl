// Substitution with a lower factor L, forward and then with its adjoint. Each member keeps one block of the right-hand
// side in registers. At step k, block row k is solved for and shared, and the rows still to come take it off.
#include shared-blocks
#switch COMPLEX bool
#switch THREADS u32
#read? status u32
#include block-in factor
#include block-in rhs
#include block-out out
#param isFactorConjugate bool
#param batch u32
#param n u32
#param columns u32
// A matrix's columns are cut into strips of `width` blocks, one a team.
#param strips u32
#param width u32
#param teams u32
#param forward bool
#param backward bool

fn fetch(matrix: u32, i: u32, j: u32) -> Block { return factor_fetch(matrix, i, j, vec2(params.n)); }

fn unpack(fetched: Block, i: u32, j: u32) -> Block {
  let block = factor_unpack(fetched, i, j, vec2(params.n));
  if (params.isFactorConjugate != 0u) { return conjBlock(block); }
  return block;
}

fn run(group: u32) {
  let height = (params.n + 3u) / 4u;
  let line = local / params.width;
  let team = line / height;
  let i = line % height;
  let strip = group * params.teams + team;
  let matrix = strip / params.strips;
  let j = strip % params.strips * params.width + local % params.width;
  let isLive = team < params.teams && matrix < params.batch && 4u * j < params.columns;
  let size = vec2(params.n, params.columns);
  // Steps alternate between two slots, and so need one barrier each.
  let slot = team * params.width + local % params.width;
  var mine = Block();
  if (isLive) { mine = rhs_block(matrix, i, j, size); }

  if (params.forward != 0u) {
    var next = Block();
    if (isLive) { next = fetch(matrix, i, 0u); }
    #loop k height
    let block = unpack(next, i, k);
    if (isLive && i > k) { next = fetch(matrix, i, k + 1u); }
    if (isLive && i == k) {
      mine = solveLower(padded(block, params.n - 4u * k), mine);
      shareBlock(slot + k % 2u * (SLOTS / 2u), mine);
    }
    workgroupBarrier();
    if (isLive && i > k) { mine = addProduct(mine, negated(block), sharedBlock(slot + k % 2u * (SLOTS / 2u))); }
    #end
    workgroupBarrier();
  }
  if (params.backward != 0u) {
    var next = Block();
    if (isLive) { next = fetch(matrix, height - 1u, i); }
    #loop done height
    let k = height - 1u - done;
    let block = adjoint(unpack(next, k, i));
    if (isLive && i < k) { next = fetch(matrix, k - 1u, i); }
    if (isLive && i == k) {
      mine = solveUpper(padded(block, params.n - 4u * k), mine);
      shareBlock(slot + k % 2u * (SLOTS / 2u), mine);
    }
    workgroupBarrier();
    if (isLive && i < k) { mine = addProduct(mine, negated(block), sharedBlock(slot + k % 2u * (SLOTS / 2u))); }
    #end
  }

  if (!isLive) { return; }
  if (params.status != ABSENT && status[matrix] != 0u) { mine = filled(nanScalar()); }
  out_setBlock(matrix, i, j, size, mine);
}
