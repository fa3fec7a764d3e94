# frozen_string_literal: true

module Gpuarr
  class NArray
    # @!method shape
    #   @return [Array<Integer>] the length of each axis

    # @!method size
    #   @return [Integer] the number of elements

    # @!method ndim
    #   @return [Integer] the number of axes

    # @!method empty?
    #   @return [Boolean] whether there are no elements

    # @!method [](*subscripts)
    #   One element, if all subscripts are Integers; otherwise a view that reads and writes the receiver's elements.
    #
    #   A subscript is an Integer, a Range or a stepped one, +true+ (the whole axis), +false+ (all axes not named),
    #   +:new+, +:reverse+, +:sum+ (marks the axis for the next reduction), positions in an Array or an array, or a
    #   {Bit} mask. A single subscript counts through all elements in row-major order.
    #   @return [NArray, Numeric]
    #   @example
    #     Int32.new(3, 3).seq[[2, 0], 1..].to_a # => [[7, 8], [1, 2]]

    # @!method []=(*subscripts, value)
    #   Stores +value+ in what {#[]} selects. Where a position is repeated, the last one wins.

    # @!method slice(*subscripts)
    #   Like {#[]}, but an Integer leaves its axis, with length 1.
    #   @return [NArray] a view

    # @!method at(*positions)
    #   Pairs up one list of positions per axis.
    #   @return [NArray] a view with one axis
    #   @example
    #     Int32.new(3, 3).seq.at([0, 2], [1, 0]).to_a # => [1, 6]

    # @!method view
    #   @return [NArray] a view of all elements

    # @!method flatten
    #   @return [NArray] a view with one axis, in row-major order

    # @!method transpose(*order)
    #   Reverses the axes, or puts the first ones (or with negative numbers, the last ones) in this order.
    #   @return [NArray] a view

    # @!method swapaxes(first, second)
    #   @return [NArray] a view with two axes exchanged

    # @!method expand_dims(axis)
    #   @return [NArray] a view with a new axis of length 1

    # @!method reshape!(*shape)
    #   Gives a contiguous array another shape of the same size. One length may be +true+ or +nil+, to be worked out.
    #   @return [self]

    # @!method contiguous?
    #   @return [Boolean] whether the elements follow each other in row-major order

    # @!method fortran_contiguous?
    #   @return [Boolean] whether this is a view whose elements follow each other in column-major order

    # @!method inplace
    #   A view, flagged so that an operation writes its result into it if the class and shape fit.
    #   @return [NArray]
    #   @example
    #     a = Int32[1, 2]
    #     a.inplace + 10
    #     a.to_a # => [11, 12]

    # @!method inplace!
    #   Flags the receiver itself.
    #   @return [self]

    # @!method inplace?
    #   @return [Boolean]

    # @!method out_of_place!
    #   Clears the flag.
    #   @return [self]

    alias length size
    alias total size
    alias rank ndim
    alias not_inplace! out_of_place!

    # A copy in another shape; see {#reshape!}.
    # @return [NArray]
    def reshape(*shape) = dup.reshape!(*shape)

    # A view with the given axes, or all of them, backwards.
    # @return [NArray]
    def reverse(*axes, axis: nil) = Native.reverse(self, axes, axis)

    # A view of a diagonal, which becomes the last axis.
    # @overload diagonal(offset = 0, axes = [-2, -1])
    #   @param offset [Integer] how far above the main diagonal
    #   @param axes [Array(Integer, Integer)] those of the rows and of the columns
    # @return [NArray]
    def diagonal(first = nil, second = nil)
      first, second = second, first if first.is_a?(Array)
      Native.diagonal(self, first || 0, second || [-2, -1])
    end

    # @return [true] the last axis varies fastest
    def row_major? = true

    # @return [false]
    def column_major? = false

    # An Enumerator shows what it walks only when it is inspected, and walking it would miss that -1 means the end.
    def self.__enumerated_range(enumerator)
      parts = /\A#<Enumerator: (-?\d+)\.\.(\.)?(-?\d+)?:each>\z/.match(enumerator.inspect)
      raise TypeError, "an Enumerator is a subscript only if it is that of a Range of Integers" unless parts

      Range.new(parts[1].to_i, parts[3]&.to_i, parts[2])
    end
    private_class_method :__enumerated_range
  end
end
