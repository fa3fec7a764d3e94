# frozen_string_literal: true

module Gpuarr
  class Struct < NArray
    class << self
      # On Struct itself, defines a record type from the fields that the block declares. On such a type, makes an
      # unfilled array with the shape given.
      # @overload new(name = nil, &fields)
      #   @param name [String, nil] a constant to define under Struct
      #   @return [Class] with +DEFINITIONS+ and +ELEMENT_BYTE_SIZE+
      # @overload new(*shape)
      #   @return [Struct]
      # @example
      #   Gpuarr::Struct.new { int8 :flag; dfloat :matrix, [2, 2] }::ELEMENT_BYTE_SIZE # => 33
      def new(*arguments, **options, &)
        return super unless equal?(Struct)

        type = Class.new(self)
        type.__send__(:__declare, &)
        const_set(arguments.first, type) if arguments.first.is_a?(String)
        type
      end

      # Declares a field of any numeric class, or of another record type.
      # @param type [Class, NArray] an array stands for its class and shape
      # @param name [Symbol, String]
      # @param shape [Array<Integer>] for a field that is itself an array
      # @return [nil]
      # @example
      #   point = Gpuarr::Struct.new { int8 :x; int8 :y }
      #   Gpuarr::Struct.new { add_type point, :ends, [2] }[[[[1, 2], [3, 4]]]].ends.y.to_a # => [[2, 4]]
      def add_type(type, name, shape = [])
        raise ArgumentError, "fields can only be declared in the block of Struct.new" unless @fields

        name, shape = shape, name if name.is_a?(Array)
        raise ArgumentError, "field #{name} is declared twice" if @fields.assoc(name.to_sym)

        sample = type.is_a?(NArray) ? __field_sample(type.class, type.shape) : __field_sample(type, shape)
        @fields << [name.to_sym, sample, @fields.sum(&:last), sample.byte_size].freeze
        nil
      end

      # @!method dfloat(name, shape = [])
      #   Declares a field of the class that it is named after.
      #   @param name [Symbol, String]
      #   @param shape [Array<Integer>]
      #   @return [nil]
      # @!method int8(name, shape = [])
      #   See {dfloat}.
      # @!method int16(name, shape = [])
      #   See {dfloat}.
      # @!method int32(name, shape = [])
      #   See {dfloat}.
      # @!method int64(name, shape = [])
      #   See {dfloat}.
      # @!method uint8(name, shape = [])
      #   See {dfloat}.
      # @!method uint16(name, shape = [])
      #   See {dfloat}.
      # @!method uint32(name, shape = [])
      #   See {dfloat}.
      # @!method uint64(name, shape = [])
      #   See {dfloat}.
      # @!method hfloat(name, shape = [])
      #   See {dfloat}.
      # @!method bfloat(name, shape = [])
      #   See {dfloat}.
      # @!method sfloat(name, shape = [])
      #   See {dfloat}.
      # @!method scomplex(name, shape = [])
      #   See {dfloat}.
      # @!method dcomplex(name, shape = [])
      #   See {dfloat}.
      [Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64,
       HFloat, BFloat, SFloat, DFloat, SComplex, DComplex].each do |type|
        define_method(type.name[/\w+\z/].downcase) { |*declaration| add_type(type, *declaration) }
      end
      alias float32 sfloat
      alias float64 dfloat
      alias complex64 scomplex
      alias complex128 dcomplex

      private

      def __declare(&block)
        @fields = []
        class_eval(&block) if block
        size = @fields.sum(&:last)
        {
          DEFINITIONS: remove_instance_variable(:@fields).freeze, UPCAST: { self => self, Array => self }.freeze,
          ELEMENT_BYTE_SIZE: size, ELEMENT_BIT_SIZE: 8 * size, CONTIGUOUS_STRIDE: size
        }.each { |name, value| const_set(name, value) }
      end

      def __field_sample(type, shape)
        unless type.is_a?(Class) && type < NArray && type != Struct && !(type <= Bit || type <= RObject)
          raise TypeError, "a field holds numbers or records, not #{Native.describe(type)}"
        end

        sample = type.new(*shape)
        raise ArgumentError, "a field cannot have the empty shape #{shape}" if sample.empty?

        sample.freeze
      end
    end
  end
end
