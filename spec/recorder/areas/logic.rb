# frozen_string_literal: true

module Recorder
  Area.define("logic") do
    REALS.product(%w[> >= < <= gt ge lt le eq ne]) do |t, op|
      dims = shape(max: 8)
      domain = FLOATS.include?(t) && chance(0.5) ? :special : 0..3
      a = array(t, dims, domain)
      b = pick(array(t, narrower(dims), domain), array(t, dims, domain), int(0..3).to_s, "1.5")
      next add("#{a}.#{op}(#{b})") if op.match?(/\w/)

      add(b.start_with?("XM") || chance(0.7) ? "#{a} #{op} #{b}" : "#{b} #{op} #{a}")
    end
    COMPLEXES.product(%w[eq ne]) { |t, m| add "#{array(t, [5], 0..1)}.#{m}(#{array(t, [5], 0..1)})" }
    NUMERIC.each do |t|
      add "#{array(t, [4], 1..2)}.#{pick(%w[nearly_eq close_to])}(#{array(t, [4], 1..2)})"
      add "a = #{array(t, shape(max: 6))}; [a == a.dup, a == a + 1, a == a.to_a, a != a.dup, a == a.expand_dims(0), " \
          "a == XM::DComplex.cast(a)]"
    end
    INEXACT.product(%w[isnan isinf isposinf isneginf isfinite]) do |t, m|
      add "#{array(t, shape(max: 6), :special)}.#{m}"
    end
    add "a = XM::DFloat[1, Float::NAN]; [a == a.dup, a.eq(a), a.ne(a)]"
    14.times do
      %w[& | ^ eq].each do |op|
        dims = shape
        other = chance(0.2) ? int(0..1) : array("Bit", narrower(dims))
        add(op == "eq" ? "#{array("Bit", dims)}.eq(#{other})" : "#{array("Bit", dims)} #{op} #{other}")
      end
      add "~#{array("Bit")}"
      add "#{array("Bit")}.#{pick(%w[where where2])}"
      shape.then { add "#{array("Bit", _1)}.mask(#{array(any_type, _1)})" }
      add "a = #{array(real_type)}; a[#{pick("(a > 0) & (a < 5)", "(a < 2) | a.eq(5)", "~(a >= 3)", "(a > 1).where")}]"
    end
    %w[all? any? none? count count_true count_1 count_false count_0 mean var stddev rms].product([*1..7]) do |m, _|
      dims = shape(min: 2)
      add "#{array("Bit", dims)}.#{m}#{args(axis_argument(dims), ("keepdims: true" if chance(0.25)))}"
    end
    # Longer than a machine word, and starting part-way through one.
    30.times do
      n = int(33..140)
      part = "#{int(0..n / 3)}..#{int(n / 2...n)}"
      add "b = (XM::Int32.new(#{n}).seq * #{int(3..9)} % 11) > #{int(3..8)}",
          pick("b[#{part}].count_true", "(~b[#{part}]).where", "(b[#{part}] ^ b.reverse[#{part}]).where",
               "b[#{part}].copy.where", "b[#{part}] = #{int(0..1)}; b.to_a.join", "b[(#{part})%#{int(2..5)}].where2",
               "b[#{part}] = ~b[#{part}]; b.to_a.join")
    end
  end
end
