# frozen_string_literal: true

module Gpuarr
  # Conversions between arrays and other values, and arrays shaped like another.
  class NArray
    class << self
      # Converts a value to the class that holds all its elements. An array is returned as it is.
      # @param value [NArray, Array, Numeric, #to_a] an array of the real Numo keeps its element type
      # @return [NArray]
      # @example
      #   NArray.cast([1, 2.5]).class # => DFloat
      def cast(value)
        return value if value.is_a?(NArray)
        return __type_for(value).cast(value) if value.is_a?(Array) || value.is_a?(Numeric)
        raise TypeError, "cannot make an array from a #{value.class}" unless value.respond_to?(:to_a)

        __adopt_numo(value) || cast(__listed(value))
      end

      # Like +cast+, but the result has at least one axis, and an array keeps its class.
      # @param value [NArray, Array, Range, Numeric]
      # @return [NArray]
      # @example
      #   DFloat.asarray(2).to_a # => [2.0]
      def asarray(value)
        return self[value] if value.is_a?(Numeric) || value.is_a?(Range)

        value = __adopt_numo(value) || value
        return cast(value) unless value.is_a?(NArray)

        value.ndim.zero? ? value.expand_dims(0) : value
      end

      private

      # Like +cast+, but Ruby's Rationals and other rare numbers become floats, where they would make an RObject.
      def __cast_numbers(value)
        array = cast(value)
        return array unless array.is_a?(RObject) && !array.equal?(value)

        objects = array.__send__(:__elements)
        return array unless objects.all?(Numeric)

        (objects.all?(&:real?) ? DFloat : DComplex).cast(array)
      end

      # The value's +to_a+, unless it is a range that never ends or is too long for any array.
      def __listed(value)
        counted = (value in Range | Enumerator::ArithmeticSequence) && value.begin.is_a?(Numeric)
        Bit.new(array_shape([value])) if counted
        length = value.size if value.is_a?(Enumerator)
        raise ArgumentError, "cannot make an array from an endless #{value.class}" if length == Float::INFINITY

        __check_fits(length) if length.is_a?(Integer)
        value.to_a.to_ary
      end

      # Refuses at once more elements than memory could hold.
      def __check_fits(count) = array_shape([0...count])
    end

    # Makes an unfilled array of the same class and shape.
    # @return [NArray]
    # @example
    #   Int8[[1, 2, 3]].new_narray.shape # => [1, 3]
    def new_narray = self.class.new(*shape)

    # Makes an array of the same class and shape, filled with one value.
    # @param value [Numeric]
    # @return [NArray]
    # @example
    #   Int8[1, 2].new_fill(7).to_a # => [7, 7]
    def new_fill(value) = new_narray.fill(value)

    # Makes zeros of the same class and shape.
    # @return [NArray]
    # @example
    #   Int8[1, 2].new_zeros.to_a # => [0, 0]
    def new_zeros = new_fill(0)

    # Makes ones of the same class and shape.
    # @return [NArray]
    # @example
    #   Int8[1, 2].new_ones.to_a # => [1, 1]
    def new_ones = new_fill(1)

    # Converts radians to degrees.
    # @return [NArray]
    # @example
    #   DFloat[Math::PI].rad2deg.to_a # => [180.0]
    def rad2deg = self * (180 / ::Math::PI)

    # Converts degrees to radians.
    # @return [NArray]
    # @example
    #   DFloat[180].deg2rad.to_a # => [Math::PI]
    def deg2rad = self * (::Math::PI / 180)

    # The only element, as an Integer.
    # @return [Integer]
    # @raise [TypeError] unless there is exactly one element
    # @example
    #   DFloat[[2.75]].to_i # => 2
    def to_i = __only_element(Integer).to_i

    # The only element, as a Float.
    # @return [Float]
    # @raise [TypeError] unless there is exactly one element
    # @example
    #   Int32[2].to_f # => 2.0
    def to_f = __only_element(Float).to_f

    # The only element, as a Complex.
    # @return [Complex]
    # @raise [TypeError] unless there is exactly one element
    # @example
    #   Int32[2].to_c # => Complex(2, 0)
    def to_c = Complex(__only_element(Complex))

    protected

    def __integers? = is_a?(Traits::Integers)

    # The elements as one Ruby Array, in row-major order.
    def __elements = empty? ? [] : flatten.to_a

    private

    def __only_element(target)
      return self[0] if size == 1 && !is_a?(Struct)

      raise TypeError, "can't convert #{self.class} of shape #{shape} into #{target}"
    end

    # Groups a row-major list into nested Arrays of the receiver's shape, as +to_a+ gives them.
    def __nest_by_shape(list)
      return Int8.zeros(*shape).to_a if empty?

      shape.drop(1).reverse.reduce(list) { |items, length| items.each_slice(length).to_a }
    end
  end
end
