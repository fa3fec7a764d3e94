# frozen_string_literal: true

module Gpuarr
  # Copies with slices taken out or put in.
  class NArray
    # Copies the array without some positions of an axis, or with no axis of the flattened array.
    # @param positions [Integer, Range, Array<Integer>, NArray] any subscript
    # @param axis [Integer, nil]
    # @return [NArray]
    # @example
    #   Int32[[1, 2, 3], [4, 5, 6]].delete([0, 2], 1).to_a # => [[2], [5]]
    def delete(positions, axis = nil)
      return __with_rank(1).flatten.delete(positions, 0) unless axis

      axis = check_axis(axis)
      length = shape[axis]
      is_slice = positions.is_a?(Integer) && positions >= -length && positions < length
      return __delete_slice(positions % length, axis, length) if is_slice

      __along(axis, __positions_except(:delete, positions, length)).dup
    end

    # Copies the array with values put in before some positions of an axis, or with no axis of the flattened array.
    # One position takes all the values, and several take one slice each. As in +Array#insert+, -1 is the end.
    # @param positions [Integer, Range, Array<Integer>, NArray]
    # @param values [NArray, Array, Numeric] broadcast to the slices that they fill
    # @param axis [Integer, nil]
    # @return [NArray]
    # @example
    #   Int32[1, 2, 3].insert([0, 2], [8, 9]).to_a # => [8, 1, 2, 9, 3]
    #   Int32[[1, 2], [3, 4]].insert(1, [8, 9], axis: 1).to_a # => [[1, 8, 2], [3, 9, 4]]
    def insert(positions, values, axis: nil)
      values = self.class.asarray(values)
      return __with_rank(1).flatten.insert(positions, values.flatten, axis: 0) unless axis

      axis = check_axis(axis)
      values = values.__with_rank(ndim)
      # For a bare Integer, the values are one slice across the axis, or a list of such slices.
      values = values.__move_axis(0, axis) if positions.is_a?(Numeric)
      gaps = __gaps_at(positions, shape[axis])
      gaps.size == 1 ? __insert_block(gaps[0], values, axis) : __insert_apart(gaps, values, axis)
    end

    private

    # Two block copies, which are far quicker than a gather.
    def __delete_slice(position, axis, length)
      self.class.concatenate([__run_along(axis, 0, position), __run_along(axis, position + 1, length)], axis:)
    end

    def __positions_except(name, positions, length)
      Native.check_parts(name, length, shape)
      wanted = Bit.ones(length)
      wanted[positions] = 0
      wanted.__evaluate.where
    end

    # An axis of length n has the gaps 0 to n.
    def __gaps_at(positions, length)
      gaps = Int64.cast(Int64.asarray(positions)).flatten.__operand
      return gaps if gaps.empty?

      outside = gaps.minmax.find { |gap| !gap.between?(-length - 1, length) }
      raise IndexError, "cannot insert at #{outside} in an axis of length #{length}" if outside

      (gaps + (length + 1)) % (length + 1)
    end

    def __insert_block(gap, values, axis)
      block = self.class.new(*__shape_with(axis, values.shape[axis])).store(values)
      __run_along(axis, 0, gap).concatenate(block, __run_along(axis, gap, shape[axis]), axis:)
    end

    def __insert_apart(gaps, values, axis)
      return dup if gaps.empty?

      length = shape[axis] + gaps.size
      slots = __slots_for(gaps)
      result = self.class.new(*__shape_with(axis, length))
      result.__along(axis, __positions_except(:insert, slots, length)).store(self)
      result.__along(axis, slots).store(values)
      result
    end

    # Each new slice is pushed along by those that go in before it.
    def __slots_for(gaps)
      earlier = gaps.new_zeros
      earlier[gaps.sort_index] = gaps.new_narray.seq
      gaps + earlier
    end
  end
end
