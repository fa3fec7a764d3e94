# frozen_string_literal: true

module Recorder
  Area.define("construction") do
    ALL.each do |t|
      dims = shape.join(", ")
      add "a = XM::#{t}.new(#{dims}); [a.class, a.shape, a.ndim, a.rank, a.size, a.length, a.total, a.empty?]"
      add "[XM::#{t}.zeros(#{dims}), XM::#{t}.ones(#{list(shape)})]"
      add "XM::#{t}.new(#{dims})#{pick("", ".allocate")}.fill(#{number(t)})"
      add literal(t, shape(int(1..4), max: 24))
      add "XM::#{t}.cast(#{nested(t, shape)})"
      add "a = #{array(t)}; [a.new_zeros, a.new_ones, a.new_fill(#{number(t)}), a.new_narray.class, a.new_narray.shape]"
      add "a = XM::#{t}.new_like(#{nested("Int8", shape)}); [a.class, a.shape]"
      unless t == "RObject"
        add "[XM::#{t}::ELEMENT_BIT_SIZE, XM::#{t}::ELEMENT_BYTE_SIZE, XM::#{t}::CONTIGUOUS_STRIDE, " \
            "XM::#{t}.superclass]"
      end
      next if t == "Bit"

      add "XM::#{t}.new(#{dims}).#{pick(%w[seq indgen])}" \
          "#{args([number(t, :positive), number(t, 1..3)].first(int(0..2)))}"
      add "XM::#{t}.new(#{dims}).seq(#{int(40..60)}, -#{int(1..2)})"
      add pick("XM::#{t}.eye(#{int(1..4)})", "XM::#{t}.eye(#{int(1..4)}, #{int(2..4)})")
      add "XM::#{t}.new(#{shape(pick(2, 2, 3), min: 2).join(", ")}).eye(#{number(t, :positive)}, #{int(-1..1)})"
      add "XM::#{t}[#{int(0..3)}#{pick("..", "...")}#{int(4..9)}]"
      add pick("XM::#{t}[#{int(0..9)}, 2..#{int(3..5)}, #{int(0..9)}]", "XM::#{t}[[1..3], [#{int(0..9)}, 5..6]]",
               "XM::#{t}[(1..#{int(5..12)}).step(#{int(2..3)})]")
      add "XM::#{t}.linspace(#{int(0..4)}, #{int(5..30)}, #{pick(2, 3, 5, 9)})"
      add int(2..4).then { "XM::#{t}[#{array(t, [_1])}, #{array(t, [_1])}]" }
    end
    INTS.each { add "[XM::#{_1}::MIN, XM::#{_1}::MAX]" }
    INEXACT.each { |t| add "%i[MIN MAX EPSILON].map { XM::#{t}.const_get(_1).to_s }" }
    INEXACT.product([1, 2, 3]) do |t, _|
      add "XM::#{t}.linspace(#{number("DFloat")}, #{number("DFloat")}, #{int(2..9)})"
      add "XM::#{t}.logspace#{args(int(-1..1), int(2..3), int(2..6), pick(nil, 2, 3))}"
      add "XM::#{t}.new(#{shape(max: 8).join(", ")}).logseq#{args(int(-1..1), pick(0.25, 0.5, -0.5), pick(nil, 2, 3))}"
    end
    add "a = XM::DFloat.linspace(0, #{int(1..9)}); [a.shape, a[1], a[-1]]"
    add "a = XM::DFloat.logspace(0, #{int(1..3)}, 50); [a.shape, a[1], a[-1]]"
    # Only properties that hold for every random stream.
    REALS.each do |t|
      low = int(0..5)
      high = low + int(2..9)
      add "XM::NArray.srand(#{int(1..99)}); a = XM::#{t}.new(4, 50).rand(#{low}, #{high})",
          "[a.class, a.shape, a.min >= #{low}, a.max #{INTS.include?(t) ? "<" : "<="} #{high}, a.min < a.max]"
    end
    INEXACT.product(%w[rand rand_norm]) do |t, m|
      add "a, b = Array.new(2) { XM::NArray.srand(#{int(1..99)}); XM::#{t}.new(#{int(5..9)}).#{m} }; " \
          "[a.class, a.shape, a == b, a == a.dup.#{m}]"
    end
    add "[XM::Float32, XM::Float64, XM::Complex32, XM::Complex64]"
    add "XM::DFloat[#{number("DFloat")}, nil]"
    add "XM::Bit[#{Array.new(5) { pick(%w[true false 1 0]) }.join(", ")}]"
    add "XM::Int32[#{nested("Int32", [3])}, #{nested("Int32", [int(1..2)])}]"
    %w[Int32 Int64 DFloat DComplex].product(%w[cast asarray array_type array_shape]) do |t, method|
      add "XM::NArray.#{method}(#{nested(t, shape(max: 8), t == "Int64" ? :wide : :any)})"
    end
    ["1, 2.5", "true, false", "2**31 - 1", "2**31", "-2**31 + 1", "Rational(1, 3)", "1, Complex(0, 1)", "1..4",
     "XM::Int8[1], XM::SFloat[2]", "XM::UInt8[1, 2], XM::UInt8[3, 4]"].each { add "XM::NArray[#{_1}]" }
    ["3", "2.5", "Complex(1, 2)", "2..5", "XM::Int8.cast(4)"].product(%w[cast asarray]) do |v, m|
      add "XM::NArray.#{m}(#{v})"
    end
    add "a = XM::NArray.new_like(#{nested("DFloat", shape)}); [a.class, a.shape]"
  end
end
