# frozen_string_literal: true

module Gpuarr
  # Cutting an array into views.
  class NArray
    # Cuts the array along an axis.
    # @param cuts [Integer, Array<Integer>, NArray] how many pieces, the longer ones first, or where each new one starts
    # @param axis [Integer]
    # @return [Array<NArray>] views
    # @example
    #   Int32[1..5].split(2).map(&:to_a) # => [[1, 2, 3], [4, 5]]
    #   Int32[1..5].split([1, 3]).map(&:to_a) # => [[1], [2, 3], [4, 5]]
    def split(cuts, axis: 0)
      axis = check_axis(axis)
      length = shape[axis]
      [0, *__cut_points(cuts, length), length].each_cons(2).map { |from, to| __run_along(axis, from, to) }
    end

    # Cuts between rows: {#split} along axis 0.
    # @param cuts [Integer, Array<Integer>, NArray]
    # @return [Array<NArray>] views
    # @example
    #   Int32[[1, 2], [3, 4]].vsplit(2).map(&:to_a) # => [[[1, 2]], [[3, 4]]]
    def vsplit(cuts) = split(cuts, axis: 0)

    # Cuts between columns: {#split} along axis 1.
    # @param cuts [Integer, Array<Integer>, NArray]
    # @return [Array<NArray>] views
    # @example
    #   Int32[[1, 2], [3, 4]].hsplit(2).map(&:to_a) # => [[[1], [3]], [[2], [4]]]
    def hsplit(cuts) = split(cuts, axis: 1)

    # Cuts between layers: {#split} along axis 2.
    # @param cuts [Integer, Array<Integer>, NArray]
    # @return [Array<NArray>] views
    # @example
    #   Int32[[[1, 2]]].dsplit(2).map(&:to_a) # => [[[[1]]], [[[2]]]]
    def dsplit(cuts) = split(cuts, axis: 2)

    private

    def __cut_points(cuts, length)
      case NArray.__send__(:__adopt_numo, cuts) || cuts
      when Integer then __even_cut_points(cuts, length)
      when Array, NArray then cuts.to_a.map { |cut| (cut.negative? ? cut + length : cut).to_int.clamp(0, length) }
      else raise TypeError, "split takes a number of pieces or an array of positions, not a #{cuts.class}"
      end
    end

    def __even_cut_points(count, length)
      raise ArgumentError, "cannot split into #{count} pieces" if count.negative?
      raise RangeError, "cannot split an axis of length #{length} into #{count} pieces" if count > [length, 1].max

      Native.check_parts(:split, count, shape)
      short, longer = length.divmod(count)
      Array.new(count - 1) { |piece| ((piece + 1) * short) + [piece + 1, longer].min }
    end
  end
end
