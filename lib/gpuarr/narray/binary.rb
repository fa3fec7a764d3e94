# frozen_string_literal: true

module Gpuarr
  class NArray
    class << self
      # @return [Numeric] the bytes that {#to_binary} takes per element
      def byte_size = self::ELEMENT_BYTE_SIZE

      # An array copied from what {#to_binary} gives.
      # @param bytes [String]
      # @param shape [Integer, Array<Integer>, nil] by default, as many elements as there are
      # @return [NArray]
      def from_binary(bytes, shape = nil)
        Native.check_string(bytes)
        case shape
        when nil
          shape = (bytes.bytesize / byte_size).floor
          raise ArgumentError, "#{bytes.bytesize} bytes do not hold one element of #{self}" if shape.zero?
        when Integer, Array then nil
        else raise ArgumentError, "the shape must be an Integer or an Array, not #{shape.class}"
        end
        new(shape).tap { |array| array.store_binary(bytes) }
      end
      alias from_string from_binary
    end

    # @!method to_binary
    #   The bytes of the elements in row-major order. A {Bit} array is packed, lowest bit first. Waits for them.
    #   @return [String]

    # @!method byte_swapped?
    #   @return [Boolean] whether {#swap_byte} has been applied an odd number of times

    alias to_string to_binary

    # @return [Integer] the length of {#to_binary}
    def byte_size = (size * self.class.byte_size.to_r).ceil

    # Overwrites the elements with what {#to_binary} gives.
    # @param bytes [String]
    # @param offset [Integer] bytes to skip
    # @return [Integer] the bytes read
    def store_binary(bytes, offset = 0) = Native.store_binary(self, bytes, offset)

    # A copy with the bytes of each number reversed; or the receiver, changed, if it is flagged {#inplace}.
    # @return [NArray]
    def swap_byte = Native.swap_bytes(self)

    # @return [Boolean] the opposite of {#byte_swapped?}
    def host_order? = !byte_swapped?

    # @return [NArray] the receiver if it is in the host's byte order, or else {#swap_byte}
    def to_host = byte_swapped? ? swap_byte : self

    # @return [NArray] the receiver if it is {#byte_swapped?}, or else {#swap_byte}
    def to_swapped = byte_swapped? ? self : swap_byte

    # Every host that gpuarr runs on is little-endian.
    alias hton swap_byte
    alias network_order? byte_swapped?
    alias little_endian? host_order?
    alias vacs_order? host_order?
    alias to_network to_swapped
    alias to_vacs to_host
  end
end
