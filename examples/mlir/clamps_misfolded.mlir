// What a faulty pass makes of clamps.mlir: it keeps only the limits of the second clamp.
func.func @main(%x: tensor<16xi8>) -> tensor<16xi8> {
  %folded = tosa.clamp %x {min_val = -20 : i8, max_val = 90 : i8} : (tensor<16xi8>) -> tensor<16xi8>
  return %folded : tensor<16xi8>
}
