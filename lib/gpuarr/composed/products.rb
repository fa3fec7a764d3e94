# frozen_string_literal: true

module Gpuarr
  # Products that are a broadcast multiplication.
  class NArray
    # Multiplies elementwise, and sums along an axis.
    # @param other [NArray, Array]
    # @param axis [Integer]
    # @return [Numeric, NArray]
    # @example
    #   Int32[[1, 2], [3, 4]].inner([10, 1]).to_a # => [12, 34]
    def inner(other, axis: -1) = mulsum(other, axis:)

    # Multiplies each element along an axis by each of the other array's. The remaining axes broadcast.
    # @param other [NArray, Array, Numeric]
    # @param axis [Integer, nil] the last by default
    # @return [NArray] with one more axis
    # @example
    #   Int32[1, 2].outer([1, 10]).to_a # => [[1, 10], [2, 20]]
    def outer(other, axis: nil)
      other = NArray.cast(__factor(:outer, other))
      after = axis ? __axes_after(axis, other) : 0
      column = __operand.expand_dims(ndim - after)
      column * (other.ndim.zero? ? other.__operand : other.__operand.expand_dims(other.ndim - after - 1))
    end

    # The Kronecker product: a copy of the other array for each element, scaled by it.
    # @param other [NArray, Array, Numeric]
    # @return [NArray]
    # @example
    #   Int32[1, 10].kron([1, 2, 3]).to_a # => [1, 2, 3, 10, 20, 30]
    def kron(other)
      other = NArray.cast(__factor(:kron, other))
      rank = [ndim, other.ndim, 1].max
      scales, block = [self, other].map { |factor| factor.__operand.__with_rank(rank) }
      product = scales.__interleaved(true, :new) * block.__interleaved(:new, true)
      product.reshape!(*product.shape.each_slice(2).map { |count, length| count * length })
    end

    private

    # How many axes follow +axis+ once the two arrays are aligned at their last.
    def __axes_after(axis, other)
      after = [ndim, other.ndim].max - check_axis(axis) - 1
      return after if after < [ndim, other.ndim].min

      raise ArgumentError, "shapes #{shape} and #{other.shape} do not share axis #{axis}"
    end
  end
end
