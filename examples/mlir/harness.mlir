// A test in the form of 2024, as bug reports have them. Its main needs no input, and prints a result.
func.func private @printMemrefI32(tensor<*xi32>)

func.func @row_sums(%x: tensor<?x3xi32>) -> tensor<?xi32> {
  %sums = tosa.reduce_sum %x {axis = 1 : i32} : (tensor<?x3xi32>) -> tensor<?x1xi32>
  %flat = tosa.reshape %sums {new_shape = array<i64: -1>} : (tensor<?x1xi32>) -> tensor<?xi32>
  return %flat : tensor<?xi32>
}

func.func @main() {
  %data = arith.constant dense<[[1, 2, 3], [40, 50, 60]]> : tensor<2x3xi32>
  %rows = tensor.cast %data : tensor<2x3xi32> to tensor<?x3xi32>
  %sums = call @row_sums(%rows) : (tensor<?x3xi32>) -> tensor<?xi32>
  %any = tensor.cast %sums : tensor<?xi32> to tensor<*xi32>
  call @printMemrefI32(%any) : (tensor<*xi32>) -> ()
  return
}
