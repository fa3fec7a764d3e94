# frozen_string_literal: true

module Gpuarr
  # Lets an array of the real Numo take one of gpuarr's as its operand.
  #
  # Numo looks the operand's class up in its own class's +UPCAST+, casts the receiver to what it finds, and sends the
  # operator to the result. What it finds is this class, whose instances send it back with the operand converted.
  # @api private
  class NumoOperand
    class << self
      def cast(receiver) = new(receiver)

      # Whether there is a Numo yet. If it is the real one, its tables now lead here.
      def join_tables
        return false unless defined?(::Numo::RObject::UPCAST)

        theirs = ::Numo::NArray.equal?(NArray) ? [] : ::Numo::NArray.subclasses
        theirs.each { |type| join_table(type) if type.const_defined?(:UPCAST, false) }
        true
      end

      private

      # A table is frozen, so an equal one takes its place. It differs only where Numo would have raised.
      def join_table(type)
        type.const_set(:UPCAST, Ractor.make_shareable(ours.merge(type.__send__(:remove_const, :UPCAST))))
      end

      def ours = Hash.new { |_, other| self if other.is_a?(Class) && other < NArray }
    end

    def initialize(receiver)
      @receiver = receiver
    end

    %i[+ - * / % ** divmod eq ne gt ge lt le nearly_eq copysign mulsum].each do |name|
      define_method(name) { |other, *rest, **options| @receiver.public_send(name, other.to_numo, *rest, **options) }
    end

    # Numo opens its class again once the native part is loaded. This event costs nothing outside class bodies.
    TracePoint.trace(:class) { |trace| trace.disable if join_tables } unless join_tables
  end
  private_constant :NumoOperand
end
