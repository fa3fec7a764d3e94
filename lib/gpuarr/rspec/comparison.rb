# frozen_string_literal: true

module Gpuarr
  module Matchers
    # RSpec's matcher protocol, over a subclass's idea of which elements agree.
    class Comparison
      include ::RSpec::Matchers::Composable

      SHOWN = 5

      def initialize(expected)
        @literal = expected.is_a?(Array)
        @expected = (@literal ? RObject : NArray).cast(expected)
        padded = @literal && ShapeRules.ragged?(expected, @expected.shape)
        raise ArgumentError, "the rows of the expected Array differ in length" if padded
      end

      def matches?(actual)
        @actual = actual
        @difference = difference
        @difference.nil?
      end

      def failure_message = "expected #{summary(@actual)} to #{description}, but #{@difference}"

      def failure_message_when_negated = "expected #{summary(@actual)} not to #{description}"

      private

      def summary(value)
        return ::RSpec::Support::ObjectFormatter.format(value) unless value.is_a?(NArray)

        "#{@literal && value.equal?(@expected) ? "an Array" : value.class} of shape #{value.shape}"
      end

      def difference
        return "it is not an array of gpuarr's" unless @actual.is_a?(NArray)
        return "the shapes differ" unless @actual.shape == @expected.shape
        return if @actual.empty?

        # These are views without the inplace flag, so comparing writes to neither.
        actual, expected = [@actual, @expected].map { _1.view.flatten }
        wrong = (~agreement(actual, expected)).where
        list(wrong, actual, expected) unless wrong.empty?
      end

      def list(wrong, actual, expected)
        lines = Array.new([wrong.size, SHOWN].min) { wrong[_1] }.map do |at|
          index = ShapeRules.index_of(at, @actual.shape)
          "  at #{index}: expected #{element(expected, at)}, got #{element(actual, at)}"
        end
        lines << "  ..." if wrong.size > SHOWN
        ["#{wrong.size} of #{actual.size} elements differ:", *lines].join("\n")
      end

      def element(array, at) = array[at..at].to_a.first.inspect

      # Only a NaN differs from itself.
      def same(actual, expected) = actual.eq(expected) | ~(actual.eq(actual) | expected.eq(expected))

      def complex?(array) = array.is_a?(RObject) ? array.to_a.any?(Complex) : array.is_a?(Traits::Complexes)
    end

    class Equality < Comparison
      def description = "equal #{summary(@expected)}"

      private

      def difference
        other_class = @actual.is_a?(NArray) && !@literal && !@actual.instance_of?(@expected.class)
        other_class ? "the classes differ" : super
      end

      # Integers are compared as Ruby's, since a cast would truncate or wrap what is expected.
      def agreement(actual, expected)
        return same(actual, expected) unless @literal

        rounds = actual.is_a?(Traits::Inexact) && (complex?(actual) || !complex?(expected))
        rounds ? same(actual, actual.class.cast(expected)) : same(RObject.cast(actual), expected)
      end
    end

    class Closeness < Comparison
      def initialize(expected, rtol, atol)
        super(expected)
        { rtol:, atol: }.compact.each do |name, value|
          next if value.is_a?(Numeric) && value.real? && value >= 0

          raise ArgumentError, "#{name} must be a number from 0 up, not #{value.inspect}"
        end
        @rtol = rtol || (0 if atol)
        @atol = atol || 0
      end

      def description = format("be close to %s (rtol %.3g, atol %.3g)", summary(@expected), rtol, @atol)

      private

      def rtol
        @rtol || ::Math.sqrt([@actual, @expected].grep(Traits::Inexact).map { _1.class::EPSILON }.max || Float::EPSILON)
      end

      def agreement(*arrays)
        wide = arrays.any? { complex?(_1) } ? DComplex : DFloat
        actual, expected = arrays.map { wide.cast(_1) }
        allowed = expected.abs * rtol.to_f + @atol.to_f
        return exact_distance(*arrays) <= allowed if arrays.all? { integers?(_1) } && expected.abs.max >= 2**52

        same(actual, expected) | (((actual - expected).abs <= allowed) & expected.isfinite)
      end

      def integers?(array) = array.is_a?(RObject) ? array.to_a.all?(Integer) : array.is_a?(Traits::Integers)

      # Neighbouring integers past 2**53, such as times in nanoseconds, are one Float.
      def exact_distance(actual, expected) = DFloat.cast((RObject.cast(actual) - RObject.cast(expected)).abs)
    end
    private_constant :Comparison, :Equality, :Closeness
  end
end
