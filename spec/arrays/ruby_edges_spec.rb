# frozen_string_literal: true

RSpec.describe Gpuarr::NArray, "among other Ruby objects" do
  let(:a) { Gpuarr::DFloat.new(2, 3).seq }

  describe "freezing" do
    writes = {
      "[]=" => ->(x) { x[0] = 1 }, "[]= with a mask" => ->(x) { x[x > 0] = 1 }, "fill" => ->(x) { x.fill(1) },
      "store" => ->(x) { x.store([1]) }, "seq" => ->(x) { x.seq(5) }, "rand" => :rand.to_proc,
      "rand_norm" => :rand_norm.to_proc, "eye" => :eye.to_proc, "inplace +" => ->(x) { x.inplace + 1 },
      "inplace sort" => ->(x) { x.inplace.sort }, "inplace map" => ->(x) { x.inplace.map { 1 } },
      "store_binary" => ->(x) { x.store_binary("\0" * 48) }, "reshape!" => ->(x) { x.reshape!(6) },
      "free" => :free.to_proc, "initialize" => ->(x) { x.send(:initialize, 1) }
    }

    writes.each do |name, write|
      it "stops #{name}" do
        expect { write.call(a.freeze) }.to raise_error(RuntimeError, /frozen/)
        expect(a.to_a).to eq [[0, 1, 2], [3, 4, 5]]
      end
    end

    it "reaches views made earlier, and views of a frozen view" do
      earlier = a.transpose[0, true]
      of_frozen_view = a.dup.transpose.freeze[0, true]
      a.freeze
      [earlier, of_frozen_view].each { |view| expect { view.fill(0) }.to raise_error(RuntimeError, /frozen/) }
    end

    it "is kept by clone and dropped by dup" do
      a.freeze
      expect([a.clone.frozen?, a.dup.fill(1).sum, a.sum]).to eq [true, 6, 15]
    end
  end

  describe "a subclass" do
    let(:subclass) { Class.new(Gpuarr::DFloat) }

    it "is kept by constructors, copies and views, and dropped by arithmetic" do
      mine = subclass[1, 2]
      expect([mine, subclass.zeros(2), subclass.cast(a), mine.dup, mine[0..0], mine.reshape(2, 1)])
        .to all be_instance_of(subclass)
      expect([mine + mine, 2 * mine, Gpuarr::NMath.exp(mine)]).to all be_instance_of(Gpuarr::DFloat)
      expect([mine.sum, mine.dot(mine), mine == Gpuarr::DFloat[1, 2]]).to eq [3, 5, true]
    end
  end

  describe "iteration" do
    it "gives sized Enumerators" do
      expect([a.each.size, a.each.next, a.each_with_index.to_a.last]).to eq [6, 0, [5, 1, 2]]
      expect(a.map.with_index { |x, i| x * i }.to_a).to eq [[0, 1, 4], [9, 16, 25]]
    end

    it "sees what the block has written" do
      seen = []
      a.each do |x|
        seen << x
        a[1] = 9
      end
      expect(seen).to eq [0, 9, 2, 3, 4, 5]
    end

    %i[DFloat Int32 RObject].each do |name|
      it "lets the block of an inplace map of #{name} read the earlier results" do
        totals = Gpuarr.const_get(name).ones(3000)
        totals.inplace.map_with_index { |x, i| i.zero? ? x : totals[i - 1] + x }
        expect(totals.to_a).to eq [*1..3000]

        totals.reverse.inplace.map { |x| x > 2998 ? 0 : break }
        expect(totals[-3..].to_a).to eq [2998, 0, 0]
      end
    end

    it "stops an inplace map whose block freezes the array" do
      expect { a.inplace.map { a.freeze && 9 } }.to raise_error(RuntimeError, /frozen/)
      expect(a.sum).to eq 15
    end

    it "finishes the old elements if the block resizes the array" do
      expect(a.map { |x| a.send(:initialize, 1) && x }.to_a).to eq [[0, 1, 2], [3, 4, 5]]
    end

    it "raises if the block frees the array" do
      expect { a.each { a.free } }.to raise_error(RuntimeError, /never filled/)
    end
  end

  describe "#free" do
    it "makes reads raise until the array is refilled, and leaves earlier results right", fusion: :always do
      doubled = a * 2
      row = a[0, true]
      a.free
      [a, row].each { |array| expect { array.sum }.to raise_error(RuntimeError) }
      expect([doubled.sum, a.fill(1).sum, row.sum]).to eq [30, 6, 3]
    end
  end

  it "is unequal to what it cannot be compared with" do
    records = Gpuarr::Struct.new { int8 :a }.zeros(a.shape)
    expect([nil, "a", :b, [["a"]], Object.new, records].map { |other| a == other }).to all be false
  end

  it "is not written by == when it is flagged inplace" do
    left, right = Array.new(2) { Gpuarr::Bit[1, 0].inplace }
    expect([left == right, left.to_a, right.to_a]).to eq [true, [1, 0], [1, 0]]
  end

  it "keeps a view's base through collection and compaction" do
    view = Gpuarr::Int32.new(4).seq.then { |base| base[1..2].tap { base.freeze } }
    GC.start
    GC.compact
    expect(view.to_a).to eq [1, 2]
    expect { view.fill(0) }.to raise_error(RuntimeError, /frozen/)
  end

  it "works while every allocation collects" do
    GC.stress = true
    result = (Gpuarr::DComplex[[1e300, 2i], 3..3][true, [1, 0]] * 1).to_a
    GC.stress = false
    expect(result).to eq [[2i, 1e300], [0, 3]]
  ensure
    GC.stress = false
  end
end
