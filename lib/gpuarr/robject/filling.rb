# frozen_string_literal: true

module Gpuarr
  class RObject < NArray
    # Fills an unfilled array with nil.
    # @return [self]
    # @example
    #   RObject.new(2).allocate.to_a # => [nil, nil]
    def allocate
      return self if __filled?

      __check_writable
      __objects.fill(nil, __objects.size...@__count)
      self
    end

    # Lets go of the objects. Reads then raise, until it is filled again. A view is left as it is.
    # @return [self]
    def free
      return self if __view?

      __check_writable
      __objects.clear
      self
    end

    # Sets every element to one object, even if that is an Array.
    # @param object [Object]
    # @return [self]
    # @example
    #   RObject.new(2).fill([1]).to_a # => [[1], [1]]
    def fill(object) = __write(Array.new(size, object))

    # Writes values, which are broadcast. An Array is repeated along the leading axes that it lacks; one that fits in
    # no such way is cut, or padded with 0.
    # @param source [NArray, Array, Object]
    # @return [self]
    # @example
    #   RObject.new(2, 2).store(%i[a b]).to_a # => [[:a, :b], [:a, :b]]
    def store(source)
      source = NArray.__send__(:__adopt_numo, source) || source
      return fill(source) unless source.is_a?(NArray) || source.is_a?(Array)

      values = RObject.cast(source)
      is_fitted = source.is_a?(Array) && values.ndim <= ndim
      return __write([]) if is_fitted && empty?

      values = __fitted(source, shape) if is_fitted && values.shape != shape.last(values.ndim)
      __write(values.__spread(shape))
    end

    # Fills with an arithmetic sequence, in row-major order.
    # @param first [Object]
    # @param step [Object]
    # @return [self]
    # @example
    #   RObject.new(3).seq(1/2r, 2).to_a # => [1/2r, 5/2r, 9/2r]
    def seq(first = 0, step = 1) = __write(Array.new(size) { |position| (first || 0) + ((step || 1) * position) })
    alias indgen seq

    # Fills with a base raised to an arithmetic sequence.
    # @param first [Object] the first exponent
    # @param step [Object]
    # @param base [Object, nil] 10.0 by default
    # @return [self]
    # @example
    #   RObject.new(3).logseq(0, 2, 2).to_a # => [1, 4, 16]
    def logseq(first, step, base = nil) = __write(Array.new(size) { |at| (base || 10.0)**(first + (step * at)) })

    # Fills a diagonal of the last two axes with an object, and the rest with 0.
    # @param object [Object]
    # @param offset [Integer] the diagonal
    # @return [self]
    # @example
    #   RObject.new(2, 2).eye(:x).to_a # => [[:x, 0], [0, :x]]
    def eye(object = 1, offset = 0) = __write(Int8.new(*shape).eye(1, offset).__elements.map { _1 == 1 ? object : 0 })

    # Fills with random Floats, as {DFloat#rand} does.
    # @param bounds [Array<Numeric>] none, the upper, or the lower and the upper
    # @return [self]
    # @example
    #   RObject.new(3).rand(2, 3).floor.to_a # => [2, 2, 2]
    def rand(*bounds) = store(DFloat.new(*shape).rand(*bounds))

    protected

    # Takes one object for each element, in row-major order.
    def __write(values)
      __check_writable
      return tap { __objects.replace(values) } unless __view? || size != @__count

      allocate
      __positions.each_with_index { |position, index| __objects[position] = values[index] }
      self
    end

    private

    # Yields each object with its index, and writes each result before the next object is read.
    def __map_in_place
      __check_writable
      __places.each_with_index do |position, *index|
        result = yield index.unshift(__filled_objects[position])
        __filled_objects[position] = result
      end
      self
    end

    def __fitted(nested, lengths) = RObject.__send__(:__holding, lengths, Literal.flatten(nested, lengths))

    # A result goes into the first +inplace+ operand that has its shape, or else into a new array.
    def __deliver(lengths, results, operands)
      target = operands.find { |array| array.inplace? && array.shape == lengths }
      target ? target.__write(results) : RObject.__send__(:__holding, lengths, results)
    end
  end
end
