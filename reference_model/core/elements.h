// Reading and writing a tensor's elements without knowing their storage type.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "tosa_assay/tensor.h"

namespace assay {

/// Converts the elements from index `first` on. T is int32_t, int64_t, float or double; a float
/// tensor can be read only as float or double. A block-scaled element is its value times its scale.
template <class T>
void loadElements(const Tensor& tensor, int64_t first, std::span<T> values);

/// The reverse. Integers keep the low bits that their type has; floats are rounded to nearest,
/// and NaNs become canonical. Integer values may go into a float tensor, but not the other way.
/// A block-scaled tensor gets a new scale for each block that is stored to.
template <class T>
void storeElements(Tensor& tensor, int64_t first, std::span<const T> values);

/// Single elements. These are for convenience: loops over many use the two above.
int64_t integerAt(const Tensor& tensor, int64_t index);
double realAt(const Tensor& tensor, int64_t index);
/// The stored bit pattern, with zeros above the type's width.
uint64_t bitsAt(const Tensor& tensor, int64_t index);
void setInteger(Tensor& tensor, int64_t index, int64_t value);
void setReal(Tensor& tensor, int64_t index, double value);
void setBits(Tensor& tensor, int64_t index, uint64_t bits);
/// The shortest text that tells the element from its neighbours.
std::string formatElement(const Tensor& tensor, int64_t index);

std::vector<int64_t> integersOf(const Tensor& tensor);
std::vector<double> realsOf(const Tensor& tensor);
Tensor tensorOfIntegers(DType type, Shape shape, std::span<const int64_t> values);
Tensor tensorOfReals(DType type, Shape shape, std::span<const double> values);

/// Converts all elements into a tensor of the same size and the same kind, integer or float.
void convertElements(const Tensor& from, Tensor& to);
/// A float tensor's values in another storage type; the tensor itself if it has that already.
Tensor withStorage(const Tensor& tensor, DType storage);
/// Whether two tensors have the same types, shape and bits.
bool identical(const Tensor& a, const Tensor& b);

}  // namespace assay
