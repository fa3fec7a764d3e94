# frozen_string_literal: true

module Recorder
  Area.define("aliasing") do
    ["view", "dup", "clone", "copy", "flatten", "transpose", "reverse", "reverse(1)", "fliplr", "flipud", "rot90",
     "diagonal", "diagonal(1)", "expand_dims(1)", "swapaxes(0, 1)", "reshape(3, 2)", "reshape(2, 3)", "slice(1, true)",
     "at([0, 1], [2, 0])", "split(2)[1]", "hsplit([1])[1]", "each_over_axis(1).to_a[1]", "inplace", "cast_to(v.class)",
     "tile(1)", "repeat(1)", "delete(0)", "triu", "sort", "cumsum", "abs", "clip(0, 9)", "concatenate",
     "[](true, true)", "[](false)", "[]([1, 0], true)", "[](XM::Int32[4, 1])", "[](XM::Int32[[4, 1], [0, 5]])",
     "[](v >= v.min)", "[](1..4)", "[](:new, true, 1)", "+(0)", "*(1)", "map { _1 }", "then { XM::NArray.cast(_1) }",
     "then { _1.class.asarray(_1) }"].product([1, 2]) do |call, _|
      derived = call.start_with?("[]") ? "v[#{call[3..-2]}]" : "v.#{call}"
      add base_and_view(real_type, [2, 3]), "w = #{derived}", "w[0] = #{int(20..40)}", "before = a.dup",
          "v[1, true] = #{int(41..60)}", "[before, a, w]"
    end
    70.times do
      dims = shape(pick(2, 3), min: 2)
      first, inner = subscripts(dims, repeats: false)
      next if inner.empty?

      turn, turned = pick(["", inner], [".transpose", inner.reverse], [".reverse", inner],
                          [".flatten", [count_of(inner)]])
      add "a = #{literal(real_type, dims)}", "v = a[#{first}]#{turn}",
          "v[#{subscripts(turned, repeats: false).first}] = #{int(20..99)}", "[a, v]"
    end
    for_kind = lambda do |t|
      next "v.inplace #{pick(%w[& | ^])} 5" unless FLOATS.include?(t)

      pick("XM::NMath.#{pick(%w[sin tanh exp])}(v.inplace)", "v.inplace.#{pick(%w[floor round ceil])}")
    end
    110.times do
      t = real_type
      dims = shape(max: 8)
      other = chance(0.4) ? number(t, :nonzero) : array(t, narrower(dims), :nonzero)
      call = pick("v.inplace #{pick(%w[+ - * / %])} #{other}", "v.inplace #{pick(%w[+ - *])} #{other}",
                  "#{array(t, dims)} #{pick(%w[+ - *])} v.inplace",
                  "v.inplace.#{pick(%w[abs square sign -@ sort cumsum] + ["clip(1, 4)", "map { _1 + 1 }"])}",
                  "(v.inplace + #{other}) * 2",
                  pick("v.inplace * 0.5", "v.inplace + v", "v.inplace > 2", "v.inplace.sum", "v.inplace**2"),
                  for_kind.call(t))
      add base_and_view(t, dims), "r = #{call}", "[a, r]"
    end
    4.times do
      a = "a = #{literal(real_type, [2, 3])}"
      add a, "b = a.inplace", "[a.inplace?, b.inplace?, (b + 1).inplace?, b.dup.inplace?, a]"
      add a, "a.inplace!", "a + 1", "flag = a.inplace?", "a.#{pick(%w[out_of_place! not_inplace!])}", "a + 1",
          "[flag, a.inplace?, a]"
      add a, "v = a[1, true]", "r = a.reshape!(3, 2)", "a[2, 1] = 50", "[a, v, r.equal?(a)]"
      add a, "b = a * 2", "a.reshape!(6)", "a[0] = 9", "[a, b]"
      add a, "i = XM::Int32#{list(some(0..5, 3))}", "v = a[i]", "i.fill(0)", "a.inplace + 1", "[v, i]"
      add a, "m = a >= a.min", "v = a[m]", "m.fill(0)", "a.seq", "[v, m]"
      add a, "rows = a.to_a", "b = a.class.cast(rows) + 1", "rows[0][0] = 99", "[a, b]"
      add a, "r = a[0, true].inplace + a.dup", "[a, r]"
      add a, "v = a[true, 1..]", "b = a + 1", "a = nil", "GC.start", "[v, b]"
      add a, "b = a + 1", "a.free", "b"
      add "a = #{literal("Bit", [2, 3])}", "b = ~a", "a.inplace #{pick(%w[& | ^])} #{literal("Bit", [3])}", "[a, b]"
      add "a = #{literal(pick(COMPLEXES), [3])}", "r = a.#{pick(%w[real imag])}", "r[0] = 9", "a[1] = 0", "[a, r]"
    end
    ["", ".view", ".transpose", "[0, true]", "[true, 0]", "[0..0, true]", "[true, 1..]", ".reverse", ".flatten",
     "[[1, 0], true]", ".transpose.dup"].each do |view|
      add "v = #{literal(real_type, [2, 3])}#{view}", "[v.contiguous?, v.row_major?, v.column_major?]"
    end
    ["", ".transpose", "[true, 1..]"].each { add "#{literal("DFloat", [2, 3])}#{_1}.fortran_contiguous?" }
  end
end
