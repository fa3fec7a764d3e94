# frozen_string_literal: true

module Recorder
  Area.define("elementwise") do
    NUMERIC.product(%w[+ - * / % divmod **], [1, 2, 3]) do |t, op, _|
      next if COMPLEXES.include?(t) && %w[% divmod].include?(op)

      dims = shape(max: 8)
      next add(power(t, dims)) if op == "**"

      domain = %w[+ - *].include?(op) ? :any : :nonzero
      left, right = shuffle([dims, narrower(dims)])
      a = chance(0.15) && op != "divmod" ? scalar(t) : array(t, left)
      b = a.start_with?("XM") && chance(0.25) ? scalar(t, domain) : array(t, right, domain)
      # Numo leaves the quotient of a float divmod unrounded, so only the remainder is recorded.
      add(op == "divmod" ? "#{a}.divmod(#{b})#{"[1]" if FLOATS.include?(t)}" : "#{a} #{op} #{b}")
    end
    NUMERIC.each do |t|
      %w[-@ abs square sign conj conjugate im floor ceil round trunc rint].each do |m|
        add(m == "-@" ? "-#{array(t, shape(max: 8))}" : "#{array(t, shape(max: 8))}.#{m}")
      end
      add "#{array(t, shape(max: 8), INTS.include?(t) ? :factor : :nonzero)}.reciprocal"
      add "#{array(t, shape(max: 8))}.#{pick(%w[deg2rad rad2deg])}"
      add "#{array(t, shape(max: 8), :factor)}.poly(#{Array.new(int(2..4)) { number(t, 0..4) }.join(", ")})"
      add "#{array(t, [int(2..3), 1, 1])} #{pick(%w[+ - *])} #{array(t, [int(1..2), int(2..3)])}"
    end
    INTS.each do |t|
      %w[& | ^].each do |op|
        shape(max: 6).then do |dims|
          add "#{array(t, dims, :wide)} #{op} #{chance(0.3) ? number(t) : array(t, narrower(dims), :wide)}"
        end
      end
      add "~#{array(t, [4], :wide)}"
      shape(max: 6).then { add "#{array(t, _1, :positive)} << #{pick(int(0..6).to_s, array(t, narrower(_1), 0..6))}" }
      shape(max: 6).then { add "#{array(t, _1, :wide)} >> #{pick(int(0..7).to_s, array(t, narrower(_1), 0..7))}" }
      add "#{int(1..9)} #{pick(%w[& | ^])} #{array(t, [3])}"
      add "a = #{array(t, [4], :wide)}; b = #{array(t, [4], :positive)}; [a / b, a % b]"
      add "#{array(t, [3], 2..5)}**-#{int(1..3)}" if SIGNED.include?(t)
      unless %w[Int32 Int64].include?(t)
        %w[+ - *].each { add "#{array(t, [4], :wide)} #{_1} #{array(t, [4], t == "UInt16" ? 0..9999 : :wide)}" }
      end
    end
    REALS.product([1, 2]) do |t, _|
      dims = shape(max: 8)
      a = array(t, dims, :nan)
      bounds = pick("1, 4", "nil, #{int(1..4)}", "#{int(1..4)}, nil",
                    "#{array(t, narrower(dims), 0..2)}, #{array(t, dims, 3..6)}")
      add "#{a}.clip(#{bounds})"
      add "XM::#{t}.#{pick(%w[maximum minimum])}(" \
          "#{shuffle([array(t, dims), pick(number(t), array(t, narrower(dims)))]).join(", ")})"
    end
    FLOATS.product([1, 2]) do |t, _|
      %w[+ - * /].each { add "#{array(t, [6], :special)} #{_1} #{array(t, [6], :special)}" }
      %w[abs sign floor ceil round trunc rint square reciprocal modf signbit].each do |m|
        add "#{array(t, [6], :special)}.#{m}"
      end
      %w[maximum minimum].product([nil, "nan: true"]) do |m, nan|
        add "XM::#{t}.#{m}#{args(array(t, [6], :nan), array(t, [6], :nan), nan)}"
      end
      add "#{array(t, [5], :nonzero)}.copysign(#{pick("-0.0", array(t, [5]))})"
      add "a = XM::#{t}#{list(Array.new(6) { int(-5..4) + 0.5 })}; [a.round, a.rint]"
      add "a = XM::#{t}[0.0, -0.0, #{-int(1..3) / 8.0}]; " \
          "[(-a).signbit, a.abs.signbit, a.ceil.signbit, (a * 0).signbit, 1 / a]"
      add "a = #{array(t, [4], :nonzero)}; [a / 0, a % 0, a**0, a**0.5]"
    end
    COMPLEXES.product(%w[real imag arg angle abs], [1, 2]) { |t, m, _| add "#{array(t, shape(max: 6), :nonzero)}.#{m}" }
    COMPLEXES.each { add "#{array(_1, [3], :nonzero)}.copysign(#{array(_1, [3], :nonzero)})" }
  end
end
