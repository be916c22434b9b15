// An illegal program: along the width, 7 - 2 is no multiple of the stride.
func.func @main(%image: tensor<1x8x7x4xf32>) -> tensor<1x4x3x4xf32> {
  %pooled = tosa.max_pool2d %image {kernel = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 2, 2>} : (tensor<1x8x7x4xf32>) -> tensor<1x4x3x4xf32>
  return %pooled : tensor<1x4x3x4xf32>
}
