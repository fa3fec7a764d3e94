# frozen_string_literal: true

require_relative "../support/both_sizes"

module Gpuarr
  RSpec.describe "Integers beside floats, and signed beside unsigned" do
    extend BothSizes

    inf = Float::INFINITY
    now = 1_700_000_000_000_000_001
    wholes = [0, 7, 8, 11, 15, 16, 24, 31, 32, 53, 62, 63, 64].flat_map { [2**_1 - 1, 2**_1, 2**_1 + 1] }
    wholes = (wholes + wholes.map(&:-@)).uniq
    floats = wholes.map(&:to_f) + [0.5, -0.5, -1.0.prev_float, (2.0**63).prev_float, 1e300, inf, -inf]
    integer_types = [Int8, UInt8, Int16, UInt16, Int32, UInt32, Int64, UInt64]
    edges = lambda do |type|
      numbers = integer_types.include?(type) ? wholes.grep(type::MIN..type::MAX) : floats
      type.cast(type.cast(numbers).to_a.uniq.sort)
    end
    comparisons = { eq: :==, ne: :!=, lt: :<, le: :<=, gt: :>, ge: :>= }
    verdicts = ->(lefts, op, rights) { lefts.map { |a| rights.map { |b| a.public_send(op, b) ? 1 : 0 } } }
    long_pairs = [Int64, UInt64].product([Int8, Int64, UInt64, HFloat, SFloat, DFloat])
    long_pairs |= long_pairs.map(&:reverse)

    describe "comparisons" do
      narrow_pairs = [[UInt8, Int8], [Int16, UInt16], [UInt32, Int32], [Int16, UInt32], [Int32, SFloat],
                      [HFloat, Int16], [UInt16, BFloat]]
      (long_pairs + narrow_pairs).each do |first, second|
        it "agree with Ruby's for #{first} and #{second}" do
          left = edges[first]
          right = second < Traits::Floats ? second[Float::NAN, *edges[second].to_a] : edges[second]
          comparisons.to_a.product(fusion_modes) do |(name, op), mode|
            wanted = verdicts[left.to_a, op, right.to_a]
            with_fusion(mode) do
              expect(left.expand_dims(1).tile(9, 1).public_send(name, right).to_a).to eq(wanted * 9), name.to_s
              expect(left[-1..].public_send(name, right).to_a).to eq(wanted.last), name.to_s
            end
          end
        end
      end

      at_both_sizes "agree with Ruby's for a number on either side" do |repeats|
        [Int64, UInt64].product([2.0**53, 2.0**63, 2.0**64, -2.0**63, inf, -1, 0.5]) do |type, number|
          array = edges[type].tile(repeats.clamp(1, 50))
          %i[< <= > >=].each do |op|
            expect(array.public_send(op, number).to_a).to eq verdicts[array.to_a, op, [number]].flatten
            expect(number.public_send(op, array).to_a).to eq verdicts[[number], op, array.to_a].first
          end
        end
      end

      it "take the numbers in an Array as they are" do
        expect((Int32[1, 2] < [1.5, 1.5]).to_a).to eq [1, 0]
        expect((UInt8[200, 0] > [-1, 256]).to_a).to eq [1, 0]
        expect(Int64[2**53 + 1, 2**53, 0].eq([2**53 + 1, 2**53 + 1, 0.5]).to_a).to eq [1, 0, 0]
        expect((UInt64[2**63, 1] >= [2**63 + 1, -1]).to_a).to eq [0, 1]
        expect([UInt8[255] == [-1], Int32[1] == [1.5], Int32[1] == [1.0]]).to eq [false, false, true]
      end

      it "find no wrapped or rounded number equal" do
        expect(UInt8[200].nearly_eq(Int8[-56]).to_a).to eq [0]
        expect(Int64[2**53 + 1, 2**53].eq(DComplex[2**53, 2**53]).to_a).to eq [0, 1]
        expect(Int32[2**24 + 1].eq(SComplex[2**24]).to_a).to eq [0]
        expect(UInt64[2**64 - 1]).not_to eq Int64[-1]
      end

      it "leave arithmetic to wrap a number on the left" do
        expect(-1 * UInt8[2]).to be_instance_of(UInt8).and eq UInt8[254]
      end
    end

    describe "searches" do
      long_pairs.each do |first, second|
        it "find #{second} in #{first}" do
          table = edges[first]
          [1, 40].product(fusion_modes) do |repeats, mode|
            values = edges[second].tile(repeats)
            counts = { left: :>, right: :>= }.transform_values { verdicts[values.to_a, _1, table.to_a].map(&:sum) }
            with_fusion(mode) do
              expect(counts.to_h { |side, _| [side, table.searchsorted(values, side:).to_a] }).to eq counts
              expect(values.isin(table).to_a).to eq verdicts[values.to_a, :==, table.to_a].map(&:max)
            end
          end
        end
      end

      at_both_sizes "take Ruby's numbers as they are" do |repeats|
        size = 100 + repeats
        table = UInt64.new(size).seq(2**62)
        expect(table.searchsorted([-1, 2**62 + 40]).to_a).to eq [0, 40]
        expect(table.searchsorted([0.5, 2**62 + 40, 2**70, Float::NAN], side: :right).to_a).to eq [0, 41, size, size]
        expect(table.searchsorted(2**70)).to eq size
        expect(table.isin([0.5, -1, 2**62 + 7, 2**64]).where.to_a).to eq [7]
      end
    end

    describe "histogram" do
      at_both_sizes "counts every timestamp in its own bin" do |repeats|
        random = ::Random.new(repeats)
        [Int64, UInt64].product([20, 10**4, 10**12]) do |type, span|
          times = Array.new(4 + repeats) { now + random.rand(span) } + [now, now + span]
          bins = times.map { [(_1 - now) * 7 / span, 6].min }
          counts, found = type.cast(times).histogram(7)
          expect(counts.to_a).to eq Array.new(7) { bins.count(_1) }
          expect(found.to_a).to eq Array.new(8) { now + Rational(span * _1, 7).ceil }
        end
      end

      at_both_sizes "keeps to a range, or to float edges, exactly" do |repeats|
        times = Int64.cast([2**60 - 1, 2**60, 2**60 + 5, 2**61, 2**61 + 1] * repeats)
        expect(times.histogram(2, range: (2**60 + 1)..(2**61 + 1)).first.to_a).to eq [repeats, 2 * repeats]
        expect(times.histogram([0.5, 2.0**60, 2.0**61]).first.to_a).to eq [repeats, 3 * repeats]
        expect(Int64.new(repeats).fill(now).histogram(3).first.to_a).to eq [0, repeats, 0]
      end

      it "spans the whole range of a class" do
        expect(Int64[Int64::MIN, -1, 0, Int64::MAX].histogram(2).first.to_a).to eq [2, 2]
        expect(DFloat[-1.5e308, 1, 1.5e308].histogram(2).map(&:to_a)).to eq [[1, 2], [-1.5e308, 0, 1.5e308]]
      end

      it "names an element that leaves it no range" do
        expect { DFloat[1, Float::NAN].histogram }.to raise_error(ArgumentError, /element 1 is NaN: pass range:/)
        expect { SFloat[1, 2, -inf].histogram }.to raise_error(ArgumentError, /element 2 is -Infinity/)
      end
    end

    describe "linspace" do
      at_both_sizes "is exact for integers" do |repeats|
        count = 6 + repeats
        [[Int64, 0, 2**53 + 1], [Int64, Int64::MAX, Int64::MIN], [UInt64, 1, 2**64 - 1], [Int32, -7, 1e3],
         [Int8, 5, -100]].each do |type, first, last|
          wanted = Array.new(count) { (first + Rational((last.to_i - first) * _1, count - 1)).truncate }
          expect(type.linspace(first, last, count)).to be_instance_of(type).and have_attributes(to_a: wanted)
        end
        expect(Int64.new(count).seq(now, 2.0)[-1]).to eq now + 2 * (count - 1)
      end

      at_both_sizes "ends where it is told to" do |repeats|
        [DFloat, SFloat, HFloat, DComplex, Int32, RObject].product([*1..30]) do |type, tenths|
          ends = [0.1, tenths / 10.0]
          expect(type.linspace(*ends, 3 + repeats)[[0, -1]]).to eq type.cast(ends)
        end
        expect((1..30).map { DFloat.logspace(0, _1 / 10.0, 3 + repeats)[-1] })
          .to eq (DFloat.cast(10)**(DFloat.new(30).seq(1) / 10)).to_a
      end

      it "spans more than the largest float" do
        expect(DFloat.linspace(-Float::MAX, Float::MAX, 3).to_a).to eq [-Float::MAX, 0, Float::MAX]
        expect(SFloat.linspace(-2.0**127, 2.0**127, 2).to_a).to eq [-2.0**127, 2.0**127]
      end
    end

    at_both_sizes "clip wraps no limit" do |repeats|
      bytes = UInt8.cast([[0, 100, 200]] * repeats)
      { [-1, 300] => [0, 100, 200], [-inf, 150.5] => [0, 100, 150], [nil, 2**70] => [0, 100, 200],
        [300, nil] => [255] * 3, [Float::NAN, 9] => [0, 9, 9], [[-1, 150, -1], [300, 300, 5]] => [0, 150, 5],
        [Int8[-1, -1, 1], Int32[256, 50, 256]] => [0, 50, 200],
        [DFloat[-1, Float::NAN, 201], SFloat[1e9, Float::NAN, inf]] => [0, 100, 201] }.each do |limits, wanted|
        expect(bytes.clip(*limits).to_a).to eq [wanted] * repeats
      end
      expect(Int64.new(repeats).fill(now).clip(UInt64[1], UInt64[2**64 - 1]).minmax).to eq [now, now]
      expect(Int64.new(repeats).fill(now).clip(-1e30, 2.0**63).minmax).to eq [now, now]
    end

    at_both_sizes "interp tells timestamps apart" do |repeats|
      at = Int64.cast([-1, now, now + 1, now + 6, now + 8, now + 9] * repeats)
      xs = [0, now, now + 4, now + 8]
      expect(at.interp(xs, [7, 0, 1, 5]).to_a).to eq [7, 0, 0.25, 3, 5, 5] * repeats
      expect(at.interp(xs, [7, 0, inf, 5], left: 1, right: 2).to_a).to eq [1, 0, inf, inf, 5, 2] * repeats
      expect(at.interp([0, 8], [0, 8], period: 10).to_a).to eq [4, 1, 2, 7, 4, 0] * repeats
      expect(DFloat[2.0**60, Float::NAN].interp([2**60 - 1, 2**60 + 3], [0, 4]).to_a).to match [1, be_nan]
    end

    at_both_sizes "isclose and cov tell timestamps apart" do |repeats|
      times = Int64.cast([now, now + 1, now + 2] * repeats)
      expect(times.isclose(now, rtol: 0, atol: 1).to_a).to eq [1, 1, 0] * repeats
      expect(times.cov(ddof: 0)).to be_within(1e-12).of(2 / 3.0)
    end
  end
end
