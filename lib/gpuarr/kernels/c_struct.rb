# frozen_string_literal: true

require_relative "parameter"

module Gpuarr
  # Writes a record type as a packed C struct.
  # @api private
  module CStruct
    FIELDS = {
      Int8 => "signed char", Int16 => "short", Int32 => "int", Int64 => "long long",
      UInt8 => "unsigned char", UInt16 => "unsigned short", UInt32 => "unsigned int", UInt64 => "unsigned long long",
      HFloat => "unsigned short", BFloat => "unsigned short", SFloat => "float", DFloat => "double",
      SComplex => "struct { float re, im; }", DComplex => "struct { double re, im; }"
    }.freeze
    WIDEST_ACCESS = 16

    module_function

    # The struct is as aligned as an array of them allows, or the GPU would read every field byte by byte.
    def definition(name, type)
      unless type.is_a?(Class) && type < Struct && type::DEFINITIONS.any?
        raise TypeError, "structs: takes classes made by Gpuarr::Struct.new, not #{Native.describe(type)}"
      end

      head = "struct alignas(#{type::ELEMENT_BYTE_SIZE.gcd(WIDEST_ACCESS)})"
      "#pragma pack(push, 1)\n#{head} #{KernelSource.identifier(name, "a struct's name")} #{fields(type)};\n" \
        "#pragma pack(pop)\n"
    end

    def fields(type)
      declarations = type::DEFINITIONS.map do |name, sample|
        field = sample.is_a?(Struct) ? "struct #{fields(sample.class)}" : FIELDS[KernelParameter.class_of(sample)]
        "#{field} #{KernelSource.identifier(name, "a field's name")}#{sample.shape.map { "[#{_1}]" }.join};"
      end
      "{ #{declarations.join(" ")} }"
    end
  end
  private_constant :CStruct
end
