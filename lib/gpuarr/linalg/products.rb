# frozen_string_literal: true

module Gpuarr
  module Linalg
    BLAS_CHARS = { SFloat => "s", DFloat => "d", SComplex => "c", DComplex => "z" }.freeze
    private_constant :BLAS_CHARS

    class << self
      # The product of matrices or vectors, as {NArray#dot} but always in a float or complex class.
      # @param a [NArray, Array]
      # @param b [NArray, Array]
      # @return [NArray, Numeric] a number for two vectors
      # @example
      #   Linalg.dot([1, 2], [3, 4]) # => 11.0
      def dot(a, b)
        left = array_of(a)
        right = array_of(b)
        if left.shape.last != right.shape[right.ndim == 1 ? 0 : -2]
          raise NArray::ShapeError, "dot: shapes #{left.shape} and #{right.shape} do not match"
        end

        type = common_type(a, b)
        return empty_product(type, left, right) if (left.ndim == 1 || right.ndim == 1) && (left.empty? || right.empty?)

        type.cast(left).dot(type.cast(right))
      end

      # The product of two matrices.
      # @param (see dot)
      # @return [NArray]
      # @example
      #   Linalg.matmul([[1, 2]], [[3], [4]]).to_a # => [[11.0]]
      def matmul(a, b)
        [a, b].each { matrix(:matmul, _1) }
        dot(a, b)
      end

      # Multiplies a matrix by itself, or its inverse if the exponent is negative.
      # @param a [NArray, Array] square
      # @param exponent [Integer]
      # @return [NArray]
      # @example
      #   Linalg.matrix_power([[1, 1], [1, 0]], 10).to_a # => [[89.0, 55.0], [55.0, 34.0]]
      def matrix_power(a, exponent)
        raise ArgumentError, "matrix_power: #{Native.describe(exponent)} is not an Integer" unless exponent in Integer

        a = square(:matrix_power, a)
        return a.class.new(*a.shape).eye if exponent.zero?

        base = exponent.negative? ? inv(a) : a.dup
        exponent.abs.digits(2).reverse.drop(1).reduce(base) do |power, bit|
          bit.zero? ? power.dot(power) : power.dot(power).dot(base)
        end
      end

      # The letter that BLAS has for the class that holds all of the operands. Leading integers count as +DFloat+.
      # @param first [NArray, Array]
      # @param others [Array<NArray, Array>]
      # @return [String] "s", "d", "c" or "z"
      # @example
      #   Linalg.blas_char(DFloat[1], SComplex[1]) # => "z"
      def blas_char(first, *others)
        others.each { array_of(_1) }
        BLAS_CHARS.fetch(others.reduce(array_of(first).class) { |type, other| common_type(type.new(0), other) }).dup
      end

      private

      # With a vector, {NArray#dot} is a reduction, and Numo's reductions refuse empty arrays.
      def empty_product(type, left, right)
        plain(type.zeros(right.ndim == 1 ? left.shape[0..-2] : flip(right).shape[0..-2]))
      end
    end
  end
end
