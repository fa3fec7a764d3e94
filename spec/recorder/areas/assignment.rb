# frozen_string_literal: true

module Recorder
  Area.define("assignment") do
    260.times do
      t = stored_type
      dims = shape
      index, part = subscripts(dims, repeats: false)
      add base_and_view(t, dims), "v[#{index}] = #{assigned(t, part)}", "a"
    end
    22.times do
      t = any_type
      dims = shape(pick(2, 2, 3))
      size = count_of(dims)
      picks = some(0...size, int(1..[size, 4].min))
      add base_and_view(t, dims), "v[#{pick("", "XM::Int32")}#{list(picks)}] = #{assigned(t, [picks.size])}", "a"
      add base_and_view(t, dims), "v[#{pick(int(-size...size), "#{int(0...size)}..", "true")}] = #{scalar(t)}", "a"
      add base_and_view(real_type, dims), "m = v > #{int(0..3)}",
          pick("v[m] = 7", "v[m] = v[m] * 2", "v[m.where] += 1", "v[~m] = 0"), "[a, m]"
      add base_and_view(t, dims),
          "r = v.#{pick("store(#{assigned(t, dims)})", "store(#{assigned(t, dims)})", "fill(#{scalar(t)})")}",
          "[a, r.equal?(v)]"
      add base_and_view(t, dims), "v[#{subscripts(dims, repeats: false).first}] #{pick(%w[+= -= *=])} " \
                                  "#{number(t, :positive)}", "a"
      add base_and_view(t, dims),
          "v.#{pick("seq(#{int(0..5)}, 2)", "eye(3)", "triu!", "tril!", "triu!(1)", "diagonal.fill(9)")}", "a"
    end
    COMPLEXES.product(["real = %s", "imag = %s", "set_real(%s)", "set_imag(%s)"]) do |t, call|
      add base_and_view(t, [3]), "v.#{format(call, pick(number("DFloat"), array(t.sub("Complex", "Float"), [3])))}", "a"
    end
    6.times do
      add base_and_view(real_type, [3, 3]), "v.at(#{list(shuffle(0..2))}, " \
                                            "#{nested("Int8", [3], 0..2)}).store(#{nested("UInt8", [3])})", "a"
      add "a = #{literal(real_type, [2, 3])}", "a[#{pick("0, true", "true, 1")}] = #{int(0..9)}.75", "a"
      add "a = #{literal(real_type, [6])}", "a[0..2] = a[#{pick("3..5", "(5..3)%-1", "[4,3,5]")}]", "a"
      add "a = #{literal(real_type, [6])}", "a[XM::Int32#{list(some(0..5, 4).each_slice(2).map { list(_1) })}] = " \
                                            "#{int(0..9)}", "a"
    end
  end
end
