# frozen_string_literal: true

require_relative "source"

module Gpuarr
  # A parameter of an elementwise or reduction kernel, such as <tt>raw T table</tt>.
  # @api private
  class KernelParameter
    # The name of each class in a kernel's code.
    NAMES = %w[Bit Int8 Int16 Int32 Int64 UInt8 UInt16 UInt32 UInt64 HFloat BFloat SFloat DFloat SComplex DComplex]
            .to_h { |name| [Gpuarr.const_get(name), name] }.freeze
    TYPES = NAMES.invert.merge(
      NAMES.invert.transform_keys(&:downcase),
      "bool" => Bit, "int" => Int32, "float" => SFloat, "double" => DFloat, "float16" => HFloat, "bfloat16" => BFloat,
      "float32" => SFloat, "float64" => DFloat, "complex64" => SComplex, "complex128" => DComplex
    ).freeze
    INEXACT = [HFloat, BFloat, SFloat, DFloat, SComplex, DComplex].freeze

    # +type+ is a class, or the letter that stands for one.
    attr_reader :name, :type

    def self.list(text)
      raise TypeError, "parameters are listed in a String, not #{Native.describe(text)}" unless text.is_a?(String)

      text.strip.split(",", -1).map { |declaration| new(declaration) }
    end

    # The numeric class that an array is an instance of.
    def self.class_of(array)
      return array.class if NAMES.key?(array.class)

      NAMES.each_key.find { |type| array.is_a?(type) } ||
        raise(TypeError, "a kernel takes arrays of numbers, not #{Native.describe(array)}")
    end

    # The type that code computes in.
    def self.computed(type) = [HFloat, BFloat].include?(type) ? "SFloat" : NAMES.fetch(type)

    def initialize(declaration)
      words = declaration.split
      @raw = words.first == "raw"
      type, name, extra = words.drop(@raw ? 1 : 0)
      @type = TYPES[type] || type&.[](/\A[A-Z]\z/)
      unless @type && name && !extra
        raise ArgumentError, 'a parameter is a class or a capital letter, and a name, as in "SFloat x" or ' \
                             "\"raw T table\", not #{Native.describe(declaration.strip)}"
      end

      @name = KernelSource.identifier(name, "a parameter's name")
    end

    def raw? = @raw

    def generic? = @type.is_a?(String)

    # Its class in a call where the letters stand for these.
    def type_in(letters) = generic? ? letters[@type] : @type

    # The value as an array of the class, or as the class and a number.
    def accept(value, type)
      case value
      when NArray then value.is_a?(type) ? value : refuse(type, value, "; convert it with cast_to")
      when Array then loses_fractions?(type, value) ? refuse(type, value) : type.cast(value)
      else !raw? && number_of?(type, value) ? [type, value] : refuse(type, value)
      end
    end

    private

    def loses_fractions?(type, list) = !INEXACT.include?(type) && INEXACT.include?(NArray.array_type(list))

    def number_of?(type, value)
      return INEXACT.include?(type) || value.integer? if value.is_a?(Numeric)

      type == Bit && [true, false].include?(value)
    end

    def refuse(type, value, advice = "")
      wanted = raw? ? "an array of #{NAMES[type]}" : NAMES[type]
      raise TypeError, "#{name} must be #{wanted}, not #{Native.describe(value)}#{advice}"
    end
  end
  private_constant :KernelParameter
end
