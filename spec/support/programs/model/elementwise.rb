# frozen_string_literal: true

module Model
  class NArray
    def inplace = view(shape, places).tap { _1.inplace_flag = true }

    def coerce(number) = [result_class(number).cast(number), self]

    %i[+ - * & | ^].each { |op| define_method(op) { |other| combine(other) { _1.public_send(op, _2) } } }

    { :< => :<, :<= => :<=, :> => :>, :>= => :>=, eq: :==, ne: :!= }.each do |name, op|
      define_method(name) { |other| compare(other) { _1.public_send(op, _2) } }
    end

    def /(other) = combine(other) { |x, y| x.is_a?(Float) ? x / y : quotient(x, y) }

    def %(other) = combine(other) { |x, y| x.is_a?(Float) ? raise(Unspecified) : x - y * quotient(x, y) }

    def -@ = transform(&:-@)

    def ~ = transform { is_a?(Bit) ? 1 - _1 : ~_1 }

    def square = transform { _1 * _1 }

    def abs = transform { |x| x.is_a?(Integer) && self.class.convert(x.abs) != x.abs ? raise(Refused) : x.abs }

    def floor = transform { |x| x.zero? || !x.finite? ? x : x.floor.to_f }

    def clip(low, high)
      low, high = [low, high].map { self.class.literal(_1) }
      transform { |x| x.is_a?(Float) && x.nan? ? x : x.clamp(low, high) }
    end

    def transform = deliver(self.class, shape, values.map { self.class.convert(yield _1) }, [self])

    protected

    attr_accessor :inplace_flag

    private

    def combine(other)
      type = result_class(other)
      common, pairs = pair_up(type.cast(self), type.cast(other))
      deliver(type, common, pairs.map { |x, y| type.convert(yield x, y) }, [self, other].grep(NArray))
    end

    def compare(other)
      type = result_class(other)
      changed = [self, other].grep(NArray).any? { !type.float? && type.cast(_1).values != _1.values }
      raise Unspecified if changed

      common, pairs = pair_up(type.cast(self), type.cast(other))
      Bit.of(common, pairs.map { |x, y| yield(x, y) ? 1 : 0 })
    end

    def pair_up(left, right)
      rank = [left.ndim, right.ndim].max
      common = (-rank..-1).map { |axis| [left, right].map { _1.shape[axis] || 1 }.max }
      [common, left.broadcast_to(common).values.zip(right.broadcast_to(common).values)]
    end

    def deliver(type, result_shape, results, operands)
      result = type.of(result_shape, results)
      target = operands.find { _1.inplace_flag && _1.instance_of?(type) && _1.shape == result_shape }
      target ? target.store(result) : result
    end

    def result_class(other)
      return Model.promote(self.class, other.class) if other.is_a?(NArray)

      other.is_a?(Float) && !self.class.float? ? DFloat : self.class
    end

    def quotient(x, y)
      raise Refused if y.zero?
      raise Unspecified if y == -1 && [8, 16, 32, 64].any? { x == -2**(_1 - 1) }

      (x - x.remainder(y)) / y
    end
  end

  module NMath
    def self.sqrt(array) = array.transform { |x| x.zero? ? x : Math.sqrt(x) }

    %i[sin cos tanh atan erf].each do |name|
      define_singleton_method(name) do |array|
        Estimate.new(array.class, array.shape, array.values.map { Math.public_send(name, _1) }, 1.0)
      end
    end
  end
end
