#read? $ u32
#param $_start u32
#param $_size u32

fn $_pack(first: u32) {
  for (var i = first; i < params.$_size; i += params.groups * THREADS) { packed[params.$_start + i] = $_load(i); }
}
