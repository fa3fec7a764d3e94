# frozen_string_literal: true

module Gpuarr
  class NArray
    # The matrix product over the last two axes; leading axes broadcast. An array with one axis is a vector, and the
    # result lacks the axis that it stands for.
    # @param other [NArray, Array, Numeric]
    # @return [NArray, Numeric] a number for two vectors
    # @example
    #   Int32[[1, 2], [3, 4]].dot(Int32[[0, 1], [1, 0]]).to_a # => [[2, 1], [4, 3]]
    def dot(other) = Native.dot(self, other) || __broadcast_dot(self.class.asarray(__factor(:dot, other)))

    private

    # A cast would take nil for an empty list.
    def __factor(product, other)
      other.nil? ? raise(CastError, "#{product}: cannot multiply #{self.class} by nil") : other
    end

    # What the engine's product does not take: objects, operands that need a cast, and inner lengths of 1.
    def __broadcast_dot(other)
      product = Native.dot(self, other)
      return product if product
      return mulsum(other, axis: -1) if other.ndim == 1
      return other.mulsum(self, axis: -2) if ndim.zero?

      expand_dims(-1).mulsum(ndim == 1 ? other : other.expand_dims(-3), axis: -2)
    end
  end
end
