// Looks up a score for each of six tokens in a table of eight, and multiplies their sum by a gain.
func.func @main(%tokens: tensor<1x6xi32> {tosa.tensor_name = "tokens"},
                %gain: tensor<1x1x1xi32> {tosa.tensor_name = "gain"}) -> tensor<1x1x1xi32> {
  %table = "tosa.const"() {values = dense<[[[12], [-70], [500], [3], [41], [-9], [260], [88]]]> : tensor<1x8x1xi32>} : () -> tensor<1x8x1xi32>
  %shift = "tosa.const"() {values = dense<4> : tensor<1xi8>} : () -> tensor<1xi8>
  %scores = tosa.gather %table, %tokens : (tensor<1x8x1xi32>, tensor<1x6xi32>) -> tensor<1x6x1xi32>
  %total = tosa.reduce_sum %scores {axis = 1 : i32} : (tensor<1x6x1xi32>) -> tensor<1x1x1xi32>
  %scaled = tosa.mul %total, %gain, %shift : (tensor<1x1x1xi32>, tensor<1x1x1xi32>, tensor<1xi8>) -> tensor<1x1x1xi32>
  return %scaled : tensor<1x1x1xi32>
}
