# frozen_string_literal: true

module Gpuarr
  # Arrays that the engine does not hold: RObject's, and those of the real Numo.
  class NArray
    # The release of numo-narray-alt whose API this is, for gems that check. gpuarr's own is {Gpuarr::VERSION}.
    VERSION = "0.11.2"

    # Gems read this to tell numo-narray-alt's API from numo-narray's.
    ALTERNATIVE = true

    SHARED_WITH_NUMO = %i[Bit Int8 Int16 Int32 Int64 UInt8 UInt16 UInt32 UInt64
                          SFloat DFloat SComplex DComplex RObject].freeze
    private_constant :SHARED_WITH_NUMO

    class << self
      # Whether this is numo-narray-alt's API, which it is.
      # @return [true]
      # @example
      #   NArray.alternative? # => true
      def alternative? = ALTERNATIVE

      private

      # The engine's stand-in for a value that it cannot read, in the class that it wants if any, or nil for none.
      def __adopt(value, type = nil)
        value = __adopt_numo(value) || value
        case value
        when Struct then raise CastError, "cannot take the records of #{value.class} for numbers: choose a field"
        when RObject then value.__send__(:__to_numeric, type)
        when NArray then value
        end
      end

      # A copy of an array of the real Numo, or nil for anything else.
      def __adopt_numo(value)
        return unless defined?(::Numo::NArray) && !::Numo::NArray.equal?(NArray) && value.is_a?(::Numo::NArray)

        name = SHARED_WITH_NUMO.find { |shared| value.is_a?(::Numo.const_get(shared)) }
        # Numo packs some views of Bit wrongly, and copies of them rightly.
        name && __copy_across(name == :Bit ? value.dup : value, Gpuarr.const_get(name))
      end

      # Copies an array to the other library's class of that name.
      def __copy_across(array, type)
        # Numo crashes when it fills some empty arrays of Bit.
        return type.new(array.shape) if array.empty?

        type.allocate.tap { |copy| copy.marshal_load(array.marshal_dump) }
      end
    end

    # Copies the array to the real Numo, which it loads if need be. Half floats become SFloat.
    # Under <tt>require "gpuarr/numo"</tt> the receiver is already a Numo array, and is returned.
    # @return [Numo::NArray]
    def to_numo
      # An interrupt would leave Numo half loaded.
      Thread.handle_interrupt(Object => :never) { require "numo/narray" } unless defined?(::Numo::NArray)
      return self if is_a?(::Numo::NArray)

      name = SHARED_WITH_NUMO.find { |shared| is_a?(Gpuarr.const_get(shared)) }
      name ? NArray.__send__(:__copy_across, self, ::Numo.const_get(name)) : SFloat.cast(self).to_numo
    end

    private

    # Runs a binary operation whose operand the engine cannot read.
    def __mixed(operation, other, ...)
      return other * self if other.is_a?(Sparse) && operation == :*

      array = other.is_a?(Sparse) ? other.to_dense : NArray.__send__(:__adopt_numo, other)
      return __send__(operation, array, ...) if array
      raise CastError, "#{operation}: cannot combine #{self.class} with #{other.class}" unless other.is_a?(RObject)

      is_a?(Bit) ? __send__(operation, Bit.cast(other), ...) : RObject.cast(self).__send__(operation, other, ...)
    end
  end
end
