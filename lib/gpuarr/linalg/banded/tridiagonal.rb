# frozen_string_literal: true

module Gpuarr
  module Linalg
    # Eigenvalues and eigenvectors of a real symmetric tridiagonal matrix, in time and memory that are linear in its
    # rows for each.
    class Tridiagonal
      include Operands

      # Shifts that one pass down the matrix tries at least. Fewer would take as long, since each row is a few calls.
      SHIFTS = 512
      # Scaled to elements below 2, the matrix has no eigenvalue this far from zero.
      BOUND = 8.0
      # From a shift this near, inverse iteration finds a vector in three steps, and treats a cluster's values alike.
      OFFSET = 16 * Float::EPSILON

      def initialize(diagonal, beside)
        @scale = magnitude(diagonal.concatenate(beside))
        @diagonal = diagonal / @scale
        @beside = beside / @scale
        @side = diagonal.size
      end

      # The values with these numbers, counted upwards. Each pass cuts every value's interval into equal parts.
      def values(numbers)
        numbers = Int32.new(numbers.size, 1).seq(numbers.begin)
        parts = 1 << (SHIFTS / numbers.size).bit_length.clamp(1, nil)
        starts = DFloat.new(numbers.size, 1).fill(-BOUND)
        width = 2 * BOUND
        while width > Float::EPSILON
          width /= parts
          passed = count_below(starts + DFloat.new(parts - 1).seq(width, width)).le(numbers)
          starts += DFloat.cast(passed).sum(axis: 1, keepdims: true) * width
        end
        starts[true, 0] * @scale
      end

      # The values' vectors in columns, or nil if one misses its residual.
      def vectors(values)
        generator = RandomGenerator.new(0)
        found = DFloat.zeros(values.size, @side)
        (values / @scale).each_with_index do |value, at|
          vector = inverse_iteration(value, generator.normal(shape: [@side, 1]), found[0...at, true])
          return nil unless vector && residual(value, vector) <= 4 * OFFSET

          found[at, true] = vector
        end
        flip(found).dup
      end

      private

      # Sturm's count: as many pivots are negative as eigenvalues are below the shift. A zero pivot makes the next
      # infinite, which counts rightly, provided that its numerator is not zero too.
      def count_below(shifts)
        squares = [0.0, *@beside.square.clip(Float::EPSILON**4, nil).to_a]
        negated = -shifts
        pivots = DFloat.ones(*shifts.shape)
        @diagonal.to_a.zip(squares).reduce(Int32.zeros(*shifts.shape)) do |counts, (element, square)|
          pivots = negated + element - square / pivots
          counts + pivots.signbit
        end
      end

      def inverse_iteration(value, vector, found)
        shifted = Band.new(DFloat, @side, 1, 1) { _1.zero? ? @diagonal - (value + OFFSET) : @beside }
        3.times do
          vector = shifted.solve(:eigh_tridiagonal, vector)
          2.times { vector -= flip(found).dot(found.dot(vector)) }
          vector /= Math.sqrt(vector.square.sum)
        end
        vector[true, 0]
      rescue LapackError
        nil
      end

      def residual(value, vector)
        misses = (@diagonal - value) * vector
        misses[1..] += @beside * vector[0..-2]
        misses[0..-2] += @beside * vector[1..]
        Math.sqrt(misses.square.sum)
      end
    end
    private_constant :Tridiagonal
  end
end
