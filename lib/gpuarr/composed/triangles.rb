# frozen_string_literal: true

module Gpuarr
  # Triangles and diagonals of the last two axes. Diagonal 0 is the main one, and positive ones lie above it.
  class NArray
    class << self
      # The flat positions on and above a diagonal of a matrix.
      # @param rows [Integer]
      # @param columns [Integer]
      # @param offset [Integer] the diagonal
      # @return [Int32, Int64]
      # @example
      #   NArray.triu_indices(2, 3, 1).to_a # => [1, 2, 5]
      def triu_indices(rows, columns, offset = 0) = __diagonal_numbers(rows, columns).ge(offset).where

      # The flat positions on and below a diagonal of a matrix.
      # @param (see triu_indices)
      # @return [Int32, Int64]
      # @example
      #   NArray.tril_indices(2, 3).to_a # => [0, 3, 4]
      def tril_indices(rows, columns, offset = 0) = __diagonal_numbers(rows, columns).le(offset).where

      # The flat positions of a diagonal of a matrix.
      # @param (see triu_indices)
      # @return [Int32, Int64]
      # @example
      #   NArray.diag_indices(2, 3, 1).to_a # => [1, 5]
      def diag_indices(rows, columns, offset = 0)
        top = [-offset, 0].max
        count = [rows, columns - offset].min - top
        type = Bit.new(rows, columns).size > Int32::MAX ? Int64 : Int32
        count.positive? ? type.new(count).seq((top * (columns + 1)) + offset, columns + 1) : type.zeros(0)
      end

      private

      # For each element of a matrix, the diagonal that it lies on.
      def __diagonal_numbers(rows, columns)
        type = [rows, columns].max > Int32::MAX ? Int64 : Int32
        type.new(1, columns).seq - type.new(rows, 1).seq
      end
    end

    # Copies the array with zeros below a diagonal.
    # @param offset [Integer] the lowest diagonal to keep
    # @return [NArray]
    # @example
    #   Int32[[1, 2], [3, 4]].triu.to_a # => [[1, 2], [0, 4]]
    def triu(offset = 0) = dup.triu!(offset)

    # Copies the array with zeros above a diagonal.
    # @param offset [Integer] the highest diagonal to keep
    # @return [NArray]
    # @example
    #   Int32[[1, 2], [3, 4]].tril.to_a # => [[1, 0], [3, 4]]
    def tril(offset = 0) = dup.tril!(offset)

    # Writes zeros below a diagonal.
    # @param (see #triu)
    # @return [self]
    # @example
    #   Int32[[1, 2], [3, 4]].triu!(1).to_a # => [[0, 2], [0, 0]]
    def triu!(offset = 0) = __clear_where(__diagonal_numbers < offset)

    # Writes zeros above a diagonal.
    # @param (see #tril)
    # @return [self]
    # @example
    #   Int32[[1, 2], [3, 4]].tril!(-1).to_a # => [[0, 0], [3, 0]]
    def tril!(offset = 0) = __clear_where(__diagonal_numbers > offset)

    # {NArray.triu_indices} for the last two axes.
    # @param offset [Integer]
    # @return [Int32, Int64]
    # @example
    #   DFloat.new(2, 2).triu_indices.to_a # => [0, 1, 3]
    def triu_indices(offset = 0) = NArray.triu_indices(*__matrix_shape, offset)

    # {NArray.tril_indices} for the last two axes.
    # @param offset [Integer]
    # @return [Int32, Int64]
    # @example
    #   DFloat.new(2, 2).tril_indices.to_a # => [0, 2, 3]
    def tril_indices(offset = 0) = NArray.tril_indices(*__matrix_shape, offset)

    # {NArray.diag_indices} for the last two axes.
    # @param offset [Integer]
    # @return [Int32, Int64]
    # @example
    #   DFloat.new(2, 2).diag_indices.to_a # => [0, 3]
    def diag_indices(offset = 0) = NArray.diag_indices(*__matrix_shape, offset)

    # Makes square matrices with the last axis on a diagonal, and zeros elsewhere.
    # @param offset [Integer] the diagonal
    # @return [NArray] with one more axis
    # @example
    #   Int32[1, 2].diag.to_a # => [[1, 0], [0, 2]]
    def diag(offset = 0)
      *batch, length = __with_rank(1).shape
      side = length + offset.abs
      self.class.zeros(*batch, side, side).tap { |matrices| matrices.diagonal(offset).store(self) unless empty? }
    end

    # Sums a diagonal.
    # @param offset [Integer, nil] the diagonal
    # @param axes [Array(Integer, Integer), nil] the last two by default
    # @param nan [Boolean] whether to skip NaN
    # @return [Numeric, NArray]
    # @example
    #   Int32[[1, 2], [3, 4]].trace # => 5
    def trace(offset = nil, axes = nil, nan: false) = diagonal(offset, axes).sum(axis: -1, nan:)

    private

    def __matrix_shape
      raise ShapeError, "expected at least two axes, not shape #{shape}" if ndim < 2

      shape.last(2)
    end

    def __diagonal_numbers = NArray.__send__(:__diagonal_numbers, *__matrix_shape)

    def __clear_where(mask)
      self[ndim == 2 ? mask : Bit.new(*shape).store(mask)] = 0 unless empty?
      self
    end
  end
end
