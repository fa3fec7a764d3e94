# frozen_string_literal: true

module Recorder
  Area.define("casting") do
    ALL.product(ALL) do |from, to|
      next if COMPLEXES.include?(from) && !COMPLEXES.include?(to) && to != "RObject"
      next if from == "Bit" && COMPLEXES.include?(to)

      domain = INEXACT.include?(from) && UNSIGNED.include?(to) ? :positive : :any
      domain = :wide if INTS.include?(from) && !%w[Bit RObject].include?(to) && chance(0.6)
      dims = shape(pick(1, 2), max: 6)
      source = array(from, dims, domain)
      add pick("XM::#{to}.cast(#{source})", "#{source}.cast_to(XM::#{to})",
               "XM::#{to}.new(#{dims.join(", ")}).store(#{source})")
    end
    INTS.each do |t|
      add "XM::#{t}#{nested("DFloat", [4], UNSIGNED.include?(t) ? 0.0..90.0 : -90.0..90.0)}"
      add "XM::#{t}[XM::#{t}::MIN, XM::#{t}::MAX, #{number(t, :wide)}]"
    end
    %w[Int8 UInt8 Int16 UInt16].each { add "XM::#{_1}#{nested("Int32", [4], -99_999..99_999)}" }
    FLOATS.product(INEXACT) { |from, to| add "XM::#{to}.cast(#{array(from, [6], :special)})" }
    4.times { add "XM::SFloat#{nested("DFloat", [3], -9.0..9.0)}.to_a.map(&:to_s)" }
    NUMERIC.each { add "a = #{array(_1, [2])}; [a.coerce(#{pick(%w[2 2.5])}), a.coerce_cast(XM::DFloat)]" }
  end
end
