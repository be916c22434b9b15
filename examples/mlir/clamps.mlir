// Two clamps in a row, which a pass may fold into one.
func.func @main(%x: tensor<16xi8>) -> tensor<16xi8> {
  %first = tosa.clamp %x {min_val = -100 : i8, max_val = 50 : i8} : (tensor<16xi8>) -> tensor<16xi8>
  %second = tosa.clamp %first {min_val = -20 : i8, max_val = 90 : i8} : (tensor<16xi8>) -> tensor<16xi8>
  return %second : tensor<16xi8>
}
