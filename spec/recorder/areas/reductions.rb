# frozen_string_literal: true

module Recorder
  Area.define("reductions") do
    { %w[sum prod mean var stddev rms] => NUMERIC + FLOATS, %w[min max ptp minmax] => REALS + FLOATS,
      %w[kahan_sum] => %w[DFloat DComplex] * 2 }.each do |methods, types|
      methods.product(types, [1, 2]) do |m, t, _|
        dims = shape(pick(1, 2, 2, 3, 3), min: %w[var stddev].include?(m) ? 2 : 1)
        add "#{array(t, dims, m == "prod" ? :factor : :any)}.#{m}" \
            "#{args(axis_argument(dims), ("keepdims: true" if chance(0.3)))}"
      end
    end
    %w[argmax argmin max_index min_index].product(REALS, [1, 2]) do |m, t, _|
      dims = shape
      add "#{array(t, dims, pick(:any, 0..3))}.#{m}#{args(axis_argument(dims, several: false))}"
    end
    %w[cumsum cumprod mulsum].product(NUMERIC, [1, 2]) do |m, t, _|
      dims = shape
      add "#{array(t, dims, m == "cumprod" ? :factor : :any)}.#{m}" \
          "#{args((array(t, narrower(dims)) if m == "mulsum"), axis_argument(dims, several: m == "mulsum"))}"
    end
    # Every row keeps at least two numbers.
    %w[sum prod mean var stddev rms min max ptp minmax argmax argmin max_index min_index cumsum cumprod mulsum
       kahan_sum]
      .product(FLOATS, [nil, "nan: true"]) do |m, t, nan|
      next if m == "kahan_sum" && t == "SFloat"

      rows = Array.new(int(2..3)) do |row|
        list(shuffle(Array.new(3) { number(t, :nonzero) } << (row == 1 ? number(t) : "Float::NAN")))
      end
      view, axis = pick(["", 1], [".transpose", 0], [".reverse(1)", -1])
      add "a = XM::#{t}#{list(rows)}#{view}",
          "a.#{m}#{args(("a.abs" if m == "mulsum"), ("axis: #{axis}" if chance(0.75)), nan)}"
    end
    FLOATS.product(%w[sum min max]) do |t, m|
      add "a = XM::#{t}.new(#{int(1..4)}).fill(Float::NAN); [a.#{m}, a.#{m}(nan: true)]"
    end
    (INTS - %w[Int64 UInt64]).each { add "a = #{array(_1, [2, 3], :wide)}; [a.sum, a.sum(axis: 0), a.mean]" }
    INTS.each { add "a = #{array(_1, [2, 3], :wide)}; [a.max, a.min(axis: 1), a.argmax]" }
    %w[Int8 UInt8 Int16 UInt16].each { add "a = #{array(_1, [4], 60..127)}; [a.prod, a.cumsum, a.mulsum(a)]" }
    # Long enough to need more than one block of a parallel reduction.
    %w[sum max min argmax min_index mean cumsum].product(%w[Int32 SFloat DFloat]) do |m, t|
      dims = pick([int(1000..5000)], [int(2..4), int(300..1500)], [int(300..1500), int(2..4)])
      add "a = XM::#{t}.cast(XM::Int32.new(#{dims.join(", ")}).seq * #{int(20..90)} % 101)#{pick("", ".reverse(0)")}",
          "a.#{m}(axis: #{dims.index(dims.max)})#{"[(0..)%997]" if m == "cumsum"}"
    end
  end
end
