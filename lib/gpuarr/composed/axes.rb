# frozen_string_literal: true

module Gpuarr
  # Views along one axis, which the other composed methods are built from.
  class NArray
    # Reverses the columns (axis 1).
    # @return [NArray] a view
    # @example
    #   Int32[[1, 2], [3, 4]].fliplr.to_a # => [[2, 1], [4, 3]]
    def fliplr = reverse(1)

    # Reverses the rows (axis 0).
    # @return [NArray] a view
    # @example
    #   Int32[[1, 2], [3, 4]].flipud.to_a # => [[3, 4], [1, 2]]
    def flipud = reverse(0)

    # Turns the array anticlockwise by quarter turns.
    # @param turns [Integer] negative for clockwise
    # @param axes [Array(Integer, Integer)] the plane of the turn
    # @return [NArray] a view
    # @example
    #   Int32[[1, 2], [3, 4]].rot90.to_a # => [[2, 4], [1, 3]]
    def rot90(turns = 1, axes = [0, 1])
      raise ArgumentError, "rot90 needs two axes, not #{Native.describe(axes)}" unless axes.first(3).size == 2
      return view if (turns % 4).zero?
      return reverse(*axes) if turns % 4 == 2

      swapaxes(*axes).reverse(turns % 4 == 1 ? axes.first : axes.last)
    end

    # Yields each slice across an axis: the rows of a matrix by default.
    # @param axis [Integer]
    # @yieldparam slice [NArray, Numeric] a view, or an element if the receiver is a vector
    # @return [self, Enumerator]
    # @example
    #   Int32[[1, 2], [3, 4]].each_over_axis(1).map(&:to_a) # => [[1, 3], [2, 4]]
    def each_over_axis(axis = 0)
      source = __with_rank(1)
      return to_enum(:each_over_axis, axis) { source.shape[axis] } unless block_given?

      axis = source.check_axis(axis)
      source.shape[axis].times { |position| yield source.__along(axis, position) }
      self
    end

    protected

    def check_axis(axis)
      raise ArgumentError, "axis must be an Integer, not #{Native.describe(axis)}" unless axis.is_a?(Integer)

      rank = ndim
      raise ArgumentError, "axis #{axis} is out of range for shape #{shape}" unless axis >= -rank && axis < rank

      axis % rank
    end

    # Subscripts one axis, and keeps the others whole.
    def __along(axis, subscript)
      subscripts = Array.new(ndim, true)
      subscripts[axis] = subscript
      self[*subscripts]
    end

    # Positions +from...to+ of an axis. A Range cannot be empty at either end of the axis.
    def __run_along(axis, from, to) = __along(axis, from < to ? from...to : [])

    # Adds leading axes of length 1 until there are +rank+ axes.
    def __with_rank(rank) = ndim >= rank ? self : expand_dims(0).__with_rank(rank)

    # Moves one axis, and keeps the others in order.
    def __move_axis(from, to) = from == to ? self : transpose(*(0...ndim).grep_v(from).insert(to, from))

    # The receiver as an operand that arithmetic will not overwrite.
    def __operand = inplace? ? view.out_of_place! : self

    def __shape_with(axis, length) = shape.fill(length, axis, 1)
  end
end
