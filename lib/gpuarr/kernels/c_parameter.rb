# frozen_string_literal: true

require_relative "parameter"

module Gpuarr
  # A parameter of a {RawKernel}, as +kernels/signature.cuh+ describes it.
  # @api private
  class CParameter
    # For each kind and size of number: its name, how to pack one, and the arrays that a pointer to it takes.
    NUMBERS = {
      "b1" => ["bool", "C", Bit], "c1" => ["char", "c", Int8, UInt8],
      "i1" => ["signed char", "c", Int8], "i2" => ["short", "s", Int16],
      "i4" => ["int", "l", Int32], "i8" => ["long long", "q", Int64],
      "u1" => ["unsigned char", "C", UInt8], "u2" => ["unsigned short", "S", UInt16, HFloat, BFloat],
      "u4" => ["unsigned int", "L", UInt32], "u8" => ["unsigned long long", "Q", UInt64],
      "f4" => ["float", "f", SFloat, SComplex], "f8" => ["double", "d", DFloat, DComplex]
    }.freeze
    POINTER_BYTES = 8
    NULL = ("\0" * POINTER_BYTES).freeze

    # +label+ names it in messages.
    def initialize(label, access, kind, size, alignment)
      @label = label
      @access = access.chr
      @kind = kind.chr
      @size = size
      @alignment = alignment
      @name, @directive, *@classes = NUMBERS["#{@kind}#{size}"]
    end

    # Adds a value to the packed parameters. For an array it yields the loan, and the offset of its pointer.
    def pack(value, packed)
      packed << 0 until (packed.bytesize % (pointer? ? POINTER_BYTES : @alignment)).zero?
      return packed << bytes_of(value) unless pointer?

      yield [elements_of(value), @access == "w", @alignment], packed.bytesize
      packed << NULL
    end

    private

    def pointer? = @access != "v"

    def bytes_of(value)
      case @kind
      when "b" then [{ true => 1, false => 0, 1 => 1, 0 => 0 }[value] || refuse(value)].pack(@directive)
      when "f" then [value.is_a?(Numeric) && value.real? ? value.to_f : refuse(value)].pack(@directive)
      when "o" then bytes_of_record(value)
      else bytes_of_integer(value)
      end
    end

    def bytes_of_integer(value)
      bytes = [value.is_a?(Integer) ? value : refuse(value)].pack(@directive)
      return bytes if bytes.unpack1(@directive) == value

      raise RangeError, "#{@label} is #{type}, which cannot hold #{Native.describe(value)}"
    end

    def bytes_of_record(value)
      bytes = value.to_binary if value.is_a?(NArray) && value.size <= @size
      bytes&.bytesize == @size ? bytes : refuse(value, ": give it a record or an array of #{@size} bytes")
    end

    def elements_of(value)
      refuse(value) unless value.is_a?(NArray)
      return records_of(value) if value.is_a?(Struct)

      fits?(KernelParameter.class_of(value), value) ? value : refuse(value, advice)
    end

    # A Bit must stay 0 or 1, which only a bool ensures.
    def fits?(type, array)
      return @classes.include?(type) if @name
      return false if type == Bit

      @kind == "v" || ((@size % type::ELEMENT_BYTE_SIZE).zero? && (array.byte_size % @size).zero?)
    end

    def advice
      @name ? ": it takes #{@classes.map { KernelParameter::NAMES[_1] }.join(" or ")}" : ": it takes whole elements"
    end

    def records_of(records)
      size = records.class::ELEMENT_BYTE_SIZE
      return records.__send__(:__bytes) if @kind == "v" || (@kind == "o" && size == @size)

      refuse(records, ": its records are packed into #{size} bytes, as the keyword structs: declares them")
    end

    def type
      name = @name || (@kind == "v" ? "void" : "(a type of #{@size} bytes)")
      "#{"const " if @access == "r"}#{name}#{"*" if pointer?}"
    end

    def refuse(value, advice = "")
      raise TypeError, "#{@label} is #{type}, and cannot take #{Native.describe(value)}#{advice}"
    end
  end
  private_constant :CParameter
end
