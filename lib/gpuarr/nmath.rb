# frozen_string_literal: true

module Gpuarr
  # Mathematical functions of each element, deferred like any operator. Integers become {DFloat}.
  #
  # Each float and complex class has them in its own +Math+ module too, which casts the arguments to that class.
  #
  # @example
  #   NMath.hypot(Int32[3, 5], Int32[4, 12]).to_a # => [5.0, 13.0]
  module NMath
    BINARY = %i[atan2 hypot ldexp].freeze
    private_constant :BINARY

    Traits::INEXACT.each do |type|
      functions = type.const_set(:Math, Module.new)
      Native.functions(type).each do |name|
        if BINARY.include?(name)
          functions.define_singleton_method(name) { |x, y| Native.__send__(name, type, x, y) }
        else
          functions.define_singleton_method(name) { |x| Native.__send__(name, type, x) }
        end
      end
      next unless type.include?(Traits::Floats)

      functions.define_singleton_method(:frexp) do |x|
        x = type.cast(x)
        exponent = Int32.cast(Native.exponent(type, x))
        [Native.deliver(Native.mantissa(type, x), x), exponent]
      end
    end

    # The module that computes for each class.
    DISPATCH = {
      **Traits::INTEGERS.to_h { |type| [type, DFloat::Math] },
      **Traits::INEXACT.to_h { |type| [type, type::Math] },
      Integer => ::Math, Float => ::Math, Complex => DComplex::Math
    }.freeze

    class << self
      by_class = DISPATCH.select { |type, _| type < NArray }.compare_by_identity.freeze
      (DFloat::Math.singleton_methods - BINARY).each do |name|
        define_method(name) { |x| (by_class[x.class] || functions_for([x])).__send__(name, x) }
      end
      BINARY.each do |name|
        define_method(name) do |x, y|
          ((by_class[x.class] if y.instance_of?(x.class)) || functions_for([x, y])).__send__(name, x, y)
        end
      end

      # Passes on to the +Math+ module of the operands' class, where other gems may have added functions.
      def method_missing(name, *operands)
        operands.empty? ? super : functions_for(operands).public_send(name, *operands)
      end

      private

      def respond_to_missing?(name, _private = false)
        Traits::INEXACT.any? { |type| type::Math.singleton_methods.include?(name) }
      end

      def functions_for(operands)
        type = NArray.array_type(operands.first)
        type = type&.upcast(NArray.array_type(operands.last)) if operands.size > 1
        DISPATCH[type] || DISPATCH[type&.upcast(Array)] or raise TypeError, "NMath has no functions for #{type.inspect}"
      end
    end
  end
end
