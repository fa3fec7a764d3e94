# frozen_string_literal: true

module Recorder
  Area.define("nmath") do
    real_domains = {
      -3.0..3.0 => %w[sin cos sinh cosh tanh asinh atan exp exp2 exp10 expm1 erf erfc cbrt sinc],
      -1.3..1.3 => %w[tan], -0.9..0.9 => %w[asin acos atanh], 1.2..20.0 => %w[acosh],
      0.05..40.0 => %w[sqrt log log2 log10 log1p]
    }
    complex_functions = %w[acos acosh asin asinh atan atanh cbrt cos cosh exp exp10 exp2 log log10 log2 sin sinc sinh
                           sqrt tan tanh]

    real_domains.each do |domain, names|
      names.each do |f|
        (FLOATS * 2).each do |t|
          add "#{pick("XM::NMath", "XM::NMath", "XM::#{t}::Math")}.#{f}(#{array(t, shape(max: 6), domain)})"
        end
        add "XM::NMath.#{f}(#{array(pick(FLOATS), [6], :special)})" unless %w[tan sinc].include?(f)
        add "XM::NMath.#{f}(" \
            "#{pick(array(pick(INTS), [3], 0..3), number("DFloat", domain), nested("DFloat", [2], domain))})"
      end
    end
    # Both parts stay away from zero, and so from every branch cut. Numo's exp2 and exp10 are
    # right only on the real axis, and its acosh only in the right half-plane.
    complex_functions.product(COMPLEXES, [1, 2]) do |f, t, _|
      points = Array.new(3) do
        re, im = Array.new(2) { int(0.3..1.4).round(2) * pick(1, -1) }
        "Complex(#{f == "acosh" ? re.abs : re},#{%w[exp2 exp10].include?(f) ? 0 : im})"
      end
      add "#{pick("XM::NMath", "XM::#{t}::Math")}.#{f}(XM::#{t}#{list(points)}#{pick("", ".reverse")})"
    end
    FLOATS.product([1, 2, 3, 4]) do |t, _|
      dims = shape(max: 6)
      %w[atan2 hypot].each do |f|
        add "XM::NMath.#{f}(#{array(t, dims, :nonzero)}, " \
            "#{pick(array(t, narrower(dims)), array(t, dims), int(1..4), "1.5")})"
      end
      add "XM::NMath.ldexp(#{array(t, dims)}, #{pick(int(-3..5), array("Int32", dims, -3..5))})"
      add "XM::NMath.frexp(#{array(t, dims)})"
    end
    FLOATS.product(%w[expm1 log1p]) { |t, f| add "XM::NMath.#{f}(XM::#{t}[#{int(1..9)}e-10]) * 1e10" }
    add "XM::NMath.sinc(XM::DFloat[0, #{number("DFloat", :positive)}])"
    add "[XM::SFloat, XM::DFloat, XM::SComplex, XM::DComplex, XM::Int32].map { XM::NMath::DISPATCH[_1] }"
  end
end
