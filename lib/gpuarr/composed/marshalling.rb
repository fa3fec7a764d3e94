# frozen_string_literal: true

module Gpuarr
  # +Marshal+ support, in Numo's layout: a version, the shape, flags and the elements.
  class NArray
    MARSHAL_VERSION = 1
    # Numo's flag for elements whose bytes are in reverse. It sets no other.
    MARSHAL_SWAPPED = 1
    private_constant :MARSHAL_VERSION, :MARSHAL_SWAPPED

    # What +Marshal.dump+ saves. A view saves only its own elements, and bytes are saved in the host's order.
    # @return [Array(Integer, Array<Integer>, Integer, String)]
    # @example
    #   UInt8[65, 66].marshal_dump # => [1, [2], 0, "AB"]
    def marshal_dump = [MARSHAL_VERSION, shape, 0, __marshal_content]

    # Replaces the shape and elements with those of a {#marshal_dump}. A bad payload leaves the array as it was.
    # @param payload [Array]
    # @return [self]
    # @example
    #   UInt8.allocate.marshal_load([1, [2], 0, "AB"]).to_a # => [65, 66]
    def marshal_load(payload)
      raise "cannot write to a frozen #{self.class}" if frozen?
      unless payload in [MARSHAL_VERSION, Array, 0 | MARSHAL_SWAPPED, _]
        raise ArgumentError, "expected marshal data [1, shape, 0 or 1, elements], not #{Native.describe(payload)}"
      end

      _, lengths, flags, content = payload
      __marshal_restore(lengths, content, __marshal_size(lengths))
      __reverse_bytes if flags == MARSHAL_SWAPPED
      self
    end

    private

    def __marshal_content = empty? ? "".b : __operand.to_host.to_binary

    def __marshal_size(lengths)
      unless lengths.all? { |length| length.is_a?(Integer) && !length.negative? }
        raise ArgumentError, "marshal data has a bad shape: #{Native.describe(lengths)}"
      end

      Bit.new(*lengths).size
    end

    def __marshal_restore(lengths, content, count)
      raise TypeError, "marshal data for #{self.class} holds a String, not a #{content.class}" unless content in String

      bytes = ((count * self.class::ELEMENT_BIT_SIZE) + 7) / 8
      if content.bytesize != bytes
        raise ArgumentError, "marshal data for shape #{lengths} has #{content.bytesize} bytes, not #{bytes}"
      end

      __marshal_reshape(lengths)
      count.zero? ? allocate : store_binary(content)
    end

    # Numo reverses a complex number as a whole, where +swap_byte+ reverses each part.
    def __reverse_bytes
      width = self.class::ELEMENT_BIT_SIZE / 8
      return if width < 2 || empty? || is_a?(RObject)

      store_binary(UInt8.from_binary(to_binary, [size, width]).reverse(1).to_binary)
    end

    # A subclass may have given +initialize+ other parameters.
    def __marshal_reshape(lengths) = NArray.instance_method(:initialize).bind_call(self, *lengths)
  end
end
