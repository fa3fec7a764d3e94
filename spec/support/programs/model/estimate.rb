# frozen_string_literal: true

module Model
  # A result that is known only within an error: a float reduction or a transcendental function. A program may read
  # it, or scale it and take the floor, which is exact again unless a value lies too near a step.
  class Estimate
    attr_reader :type, :shape, :values

    # +scale+ is the magnitude that rounding errors are relative to.
    def initialize(type, shape, values, scale)
      raise Unspecified unless values.all?(&:finite?) && scale < 1e15

      @type = type
      @shape = shape
      @values = values
      @scale = scale
    end

    def error = (@scale + 1e-15) * (type == SFloat ? 2e-6 : 1e-14)

    %i[* +].each do |op|
      define_method(op) do |other|
        raise Unspecified unless other.is_a?(Numeric)

        Estimate.new(type, shape, values.map { _1.public_send(op, other) }, @scale.public_send(op, other.abs))
      end
    end

    def floor
      raise Unspecified if shape.empty? || values.any? { (_1 - error).floor != (_1 + error).floor }

      type.of(shape, values.map { _1.floor.to_f })
    end

    def method_missing(*) = raise(Unspecified)

    def respond_to_missing?(*) = false
  end
end
