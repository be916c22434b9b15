// Two dense layers in fp32, with a ReLU between them. The weights are inputs too.
func.func @main(%x: tensor<1x8x64xf32>, %w1: tensor<1x64x64xf32>, %w2: tensor<1x64x16xf32>) -> tensor<1x8x16xf32> {
  %zero = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %dense1 = tosa.matmul %x, %w1, %zero, %zero : (tensor<1x8x64xf32>, tensor<1x64x64xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x8x64xf32>
  %relu = tosa.clamp %dense1 {min_val = 0.0 : f32, max_val = 3.40282347E+38 : f32} : (tensor<1x8x64xf32>) -> tensor<1x8x64xf32>
  %dense2 = tosa.matmul %relu, %w2, %zero, %zero : (tensor<1x8x64xf32>, tensor<1x64x16xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x8x16xf32>
  return %dense2 : tensor<1x8x16xf32>
}
