# frozen_string_literal: true

module Model
  class Integers < NArray
    class << self
      def float? = false

      def bits = @bits ||= Integer(name[/\d+/])

      def lowest = @lowest ||= name.include?("UInt") ? 0 : -2**(bits - 1)

      def wide = lowest.zero? ? UInt64 : Int64

      def convert(value)
        return (value - lowest) % (1 << bits) + lowest if value.is_a?(Integer)

        value >= lowest && value < lowest + (1 << bits) ? value.truncate : raise(Unspecified)
      end
    end
  end

  [8, 16, 32, 64].product(%w[Int UInt]) { |bits, family| const_set("#{family}#{bits}", Class.new(Integers)) }

  class Bit < NArray
    def self.float? = false

    def self.convert(value) = [0, 1].include?(value) ? value.to_i : raise(Unspecified)
  end

  class DFloat < NArray
    def self.float? = true

    def self.wide = self

    def self.convert(value) = value.to_f
  end

  # A double holds over twice a single's digits, so rounding its +, -, *, / and square root gives the single's.
  class SFloat < NArray
    LARGEST = 3.4028234663852886e38

    def self.float? = true

    def self.wide = self

    def self.convert(value)
      raise Unspecified if value.finite? && value.abs > (value.is_a?(Integer) ? 2**53 : LARGEST)

      [value].pack("f").unpack1("f")
    end
  end

  def self.promote(*types)
    return types.first if types.uniq.one?

    ([DFloat, SFloat] & types).first || promote_integers(*types.sort_by(&:lowest))
  end

  def self.promote_integers(lower, higher)
    return [lower, higher].max_by(&:bits) if lower.lowest.zero? || higher.lowest.negative?
    return lower if higher.bits <= lower.bits

    const_get("Int#{[higher.bits * (lower == Int8 ? 2 : 1), 64].min}")
  end
end
