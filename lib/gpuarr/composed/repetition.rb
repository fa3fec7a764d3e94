# frozen_string_literal: true

module Gpuarr
  # Repeating an array or its elements. A fixed count is a broadcast over an extra axis, which is then merged away.
  class NArray
    # Repeats the whole array along its last axes.
    # @param counts [Array<Integer>] one for each axis, counted from the last; more of them add leading axes
    # @return [NArray]
    # @example
    #   Int32[1, 2].tile(2, 2).to_a # => [[1, 2, 1, 2], [1, 2, 1, 2]]
    def tile(*counts)
      counts.each { |count| check_count(count) }
      source = with_rank([counts.size, 1].max)
      counts.unshift(1) while counts.size < source.ndim
      spread = []
      merged = source.shape.map! do |length|
        spread << (count = counts.shift) << length
        count * length
      end
      copies_of(source.interleaved(:new, true), spread, merged)
    end

    # Repeats each slice across an axis, or with no axis each element of the flattened array.
    # @param counts [Integer, Array<Integer>, NArray] one for all, or one for each
    # @param axis [Integer, nil]
    # @return [NArray]
    # @example
    #   Int32[1, 2].repeat(2).to_a # => [1, 1, 2, 2]
    #   Int32[[1, 2], [3, 4]].repeat([0, 2], axis: 0).to_a # => [[3, 4], [3, 4]]
    def repeat(counts, axis: nil)
      return with_rank(1).flatten.repeat(counts, axis: 0) if axis.nil?

      axis = check_axis(axis)
      return repeat_evenly(counts, axis) if counts.is_a?(Numeric)

      along(axis, run_numbers(run_lengths(counts, shape[axis]))).dup
    end

    protected

    # Subscripts each axis with a pair, one of which is +:new+.
    def interleaved(*pair) = self[*(pair * ndim)]

    private

    def check_count(count)
      return if count.is_a?(Integer) && count.positive?

      raise ArgumentError, "a repeat count must be a positive Integer, not #{Native.describe(count)}"
    end

    def repeat_evenly(count, axis)
      check_count(count)
      merged = shape
      merged[axis] *= count
      copies_of(expand_dims(axis + 1), shape.insert(axis + 1, count), merged)
    end

    def copies_of(source, spread, merged)
      return Native.broadcast(source, spread).dup.reshape!(*merged) if is_a?(Traits::Elements) && !byte_swapped?

      self.class.new(*spread).store(source).reshape!(*merged)
    end

    def run_lengths(counts, length)
      counts = NArray.cast(counts.is_a?(RObject) ? counts.to_a : counts)
      raise ArgumentError, "expected #{length} repeat counts, not shape #{counts.shape}" if counts.shape != [length]
      raise ArgumentError, "repeat counts must be integers, not #{counts.class}" unless counts.integers?
      raise ArgumentError, "a repeat count is negative: #{counts.min}" if (counts < 0).any?

      Int64.cast(counts)
    end

    # For each place of the result, the run that it lies in: the number of runs that have ended by then.
    def run_numbers(lengths)
      ends = lengths.empty? ? Int64[0] : lengths.operand.cumsum
      ends[-1].zero? ? [] : Int64.cast(ends.bincount[0..-2]).cumsum
    end
  end
end
