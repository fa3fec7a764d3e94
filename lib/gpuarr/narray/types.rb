# frozen_string_literal: true

module Gpuarr
  # The methods that only some classes have, by the kind of element they need.
  module Traits
    # Every numeric class, and {Bit}.
    module Elements; end
    # Integers, floats and complex numbers.
    module Numbers; end
    # Integers and floats.
    module Reals; end
    # Integers.
    module Integers; end
    # Floats and complex numbers.
    module Inexact; end
    # Floats.
    module Floats; end
    # Complex numbers.
    module Complexes; end

    INTEGERS = [Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64].freeze
    FLOATS = [HFloat, BFloat, SFloat, DFloat].freeze
    COMPLEXES = [SComplex, DComplex].freeze
    INEXACT = (FLOATS + COMPLEXES).freeze
    REALS = (INTEGERS + FLOATS).freeze
    NUMBERS = (REALS + COMPLEXES).freeze
    ALL = [Bit, *NUMBERS].freeze

    {
      Elements => ALL, Numbers => NUMBERS, Reals => REALS, Integers => INTEGERS, Inexact => INEXACT,
      Floats => FLOATS, Complexes => COMPLEXES
    }.each { |trait, types| types.each { |type| type.include(trait) } }

    # As in Numo, each class's UPCAST lists only itself and the classes after it here.
    ascending = [Bit, UInt8, Int8, UInt16, Int16, UInt32, Int32, UInt64, Int64,
                 HFloat, BFloat, SFloat, SComplex, DFloat, DComplex]
    ascending.each_with_index do |type, position|
      bits = Native.element_bits(type)
      type.const_set(:ELEMENT_BIT_SIZE, bits)
      type.const_set(:ELEMENT_BYTE_SIZE, bits < 8 ? bits / 8.0 : bits / 8)
      type.const_set(:CONTIGUOUS_STRIDE, (bits + 7) / 8)

      upcast = { Array => type, RObject => RObject }
      samples = [1, 1.0, 1i, *ascending.drop(position).map(&:new)]
      samples.each { |sample| upcast[sample.class] = Native.promote(type, sample) }
      type.const_set(:UPCAST, upcast)
    end

    INTEGERS.each do |type|
      count = 2**type::ELEMENT_BIT_SIZE
      type.const_set(:MIN, [Int8, Int16, Int32, Int64].include?(type) ? -count / 2 : 0)
      type.const_set(:MAX, type::MIN + count - 1)
    end

    # The bits of the fraction, and the highest exponent.
    {
      HFloat => [10, 15], BFloat => [7, 127], SFloat => [23, 127], DFloat => [52, 1023],
      SComplex => [23, 127], DComplex => [52, 1023]
    }.each do |type, (fraction, exponent)|
      type.const_set(:EPSILON, 2.0**-fraction)
      type.const_set(:MIN, 2.0**(1 - exponent))
      type.const_set(:MAX, (2 - type::EPSILON) * 2.0**exponent)
    end
  end
  private_constant :Traits

  Float32 = SFloat
  Float64 = DFloat
  Complex32 = SComplex
  Complex64 = DComplex

  # An N-dimensional array. Each subclass holds one type of element: {Bit}, {Int8} to {Int64}, {UInt8} to {UInt64},
  # {HFloat}, {BFloat}, {SFloat}, {DFloat}, {SComplex} or {DComplex}.
  class NArray
    # Arguments that contradict each other.
    class OperationError < StandardError; end

    # The class of a result that combines this class with another.
    # @param other [Class] an array class, Integer, Float, Complex or Array
    # @return [Class, nil] nil if they do not combine
    # @example
    #   Int32.upcast(Float) # => DFloat
    def self.upcast(other)
      return self if equal?(other)
      return unless other in Module
      return self::UPCAST[other] unless other.is_a?(Class) && other < NArray && other.const_defined?(:UPCAST)

      # A user's subclass counts as the class that it casts an Array to.
      self::UPCAST[other::UPCAST[Array]] || other::UPCAST[self::UPCAST[Array]]
    end

    # The elements in another class; the receiver itself if it is of that class.
    # @param type [Class]
    # @return [NArray]
    def cast_to(type) = type.cast(self)

    # Lets a number stand on the left of an operator.
    # @param other [Numeric]
    # @return [Array(NArray, NArray)]
    def coerce(other)
      type = self.class.upcast(other.class) || (self.class.upcast(Float) if other.is_a?(Numeric))
      raise TypeError, "#{other.class} can't be coerced into #{self.class}" unless type

      [type.cast(other), self]
    end

    # Whether the shapes and all elements are equal. Floats first round an Array to their class. Waits for both.
    # @param other [Object]
    # @return [Boolean]
    def ==(other)
      array = other.is_a?(Traits::Numbers) ? other : __cast_to_compare(other)
      return false if array.nil? || shape != array.shape

      empty? || eq(is_a?(Traits::Integers) && (other.is_a?(Array) || other.is_a?(Numeric)) ? other : array).all?
    end

    private

    # An operand that +eq+ takes and does not write to, or nil if there is none.
    def __cast_to_compare(other)
      return if other.nil? || other.is_a?(Struct)

      other.is_a?(NArray) ? other.__operand : self.class.cast(other)
    rescue CastError, TypeError, RangeError
      nil
    end
  end

  module Traits
    module Elements
      # Numo's hook for conversions that a class does not know. The numeric classes need none.
      # @return [nil]
      def coerce_cast(_type) = nil
    end
  end
end
