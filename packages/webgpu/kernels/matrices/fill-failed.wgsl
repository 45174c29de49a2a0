#read status u32
#update out f32
#param words u32
#param parts u32

fn run(group: u32) {
  let matrix = group / params.parts;
  if (status[matrix] == 0u) { return; }
  for (var i = group % params.parts * THREADS + local; i < params.words; i += params.parts * THREADS) {
    out[matrix * params.words + i] = nan();
  }
}
