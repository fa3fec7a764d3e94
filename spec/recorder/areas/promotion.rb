# frozen_string_literal: true

module Recorder
  Area.define("promotion") do
    ALL.product(ALL) do |left, right|
      next if [left, right].include?("Bit") && (left == "Bit" || COMPLEXES.include?(left))

      dims = [int(2..3)]
      op = pick(right == "Bit" ? %w[+ *] : %w[+ - * /])
      add "a = #{literal(left, dims, :positive)}; b = #{literal(right, dims, :positive)}; " \
          "[a #{op} b, a.#{pick(([left, right] & COMPLEXES).any? ? %w[eq ne] : %w[eq ne gt le])}(b)]"
    end
    ALL.each do |t|
      add "%i[#{NUMERIC.join(" ")}].map { XM::#{t}::UPCAST[XM.const_get(_1)] }"
      add "[Integer, Float, Complex, Array].map { XM::#{t}::UPCAST[_1] }"
      add "XM::#{t}.upcast(XM::#{pick(NUMERIC)})"
    end
    NUMERIC.product(%w[Int32 DFloat DComplex]) do |t, kind|
      add "#{array(t, [3], :positive)} #{pick(%w[+ - * /])} #{number(kind, :positive)}"
      add "#{number(kind, :positive)} #{pick(%w[+ - * /])} #{array(t, [3], :positive)}"
      if kind != "DComplex" || COMPLEXES.include?(t)
        add "#{array(t, [2, 2], :positive)} #{pick(%w[+ - *])} #{nested(kind, pick([2], [2, 1], [2, 2]), :positive)}"
      end
    end
    NUMERIC.each do |t|
      add "#{array(t, [3], :positive)} #{pick(%w[+ *])} XM::#{pick(NUMERIC)}.cast(#{int(1..5)})"
      add "#{array(t, [3], 1..3)}**#{array(pick(REALS), [3], 0..3)}"
      add "#{array(t, [3], 1..4)}**#{pick(%w[0.5 2.0 1.5])}"
    end
    %w[Int8 UInt8 Int16 UInt16].each { add "#{array(_1, [3])} #{pick(%w[+ - *])} #{int(200..999)}" }
    SIGNED.product(UNSIGNED) do |s, u|
      add "a = #{literal(s, [3], :nonzero)}; b = #{literal(u, [3], 1..255)}; [a > b, b - a]"
    end
  end
end
