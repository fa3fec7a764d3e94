# frozen_string_literal: true

require_relative "support/counted_loops"

RSpec.describe "The cost of deferral", fusion: :on do
  include Scripts

  describe "(a * b + c).sum" do
    it "is one launch and allocates no temporary" do
      a, b, c = [2, 3, 4].map { Gpuarr::SFloat.new(1 << 20).fill(_1).evaluate }
      cost = stats_of { expect((a * b + c).sum).to eq(10 << 20) }

      expect(cost).to include(launches: 1, bytes_allocated: be < 4096)
    end
  end

  it "normalises each of a few rows in one launch" do
    x = Gpuarr::SFloat.new(100, 500).seq.evaluate
    mean, variance = %i[mean var].map { x.public_send(_1, axis: 1, keepdims: true) }
    scores = nil

    expect(stats_of { scores = ((x - mean) / Gpuarr::NMath.sqrt(variance + 1e-5)).evaluate }).to include(launches: 1)
    expect(scores[99, 499]).to be_within(1e-4).of(249.5 / Math.sqrt(500 * 501 / 12.0))
  end

  it "cuts a long expression at its heaviest value, so that nothing is computed twice" do
    real, imag = [-0.4, 0.3].map { Gpuarr::SFloat.new(5000).seq(_1, 1e-5).evaluate }
    last = Gpuarr::Int32.zeros(5000)
    cost = stats_of do
      1.upto(30).reduce([real, imag]) do |(x, y), turn|
        last[x * x + y * y < 4.0] = turn
        [x * x - y * y + real, x * y * 2.0 + imag]
      end
      last.evaluate
    end

    expect([cost[:launches], last.min]).to eq [2, 30]
  end

  it "cuts a running total after the same number of inputs, wherever they lie in memory" do
    total, *rest = Array.new(9001) { Gpuarr::Int16.new(2000).fill(1).evaluate }
    launches = rest.map { (total += _1) && Gpuarr.stats[:launches] }
    cuts = (1...launches.size).select { |turn| launches[turn] > launches[turn - 1] }

    expect([cuts.each_cons(2).map { |from, to| to - from }.tally.max_by(&:last), total.minmax])
      .to match [[15, be >= 595], [9001, 9001]]
  end

  it "stops compiling a loop that mixes arrays at random, and still fuses other work", :gpu do
    printed = output_of(<<~RUBY, "GPUARR_FUSION" => "on")
      random = Random.new(1)
      numbers = Array.new(40, &:to_f)
      arrays = numbers.map { DFloat.new(2000).fill(_1).evaluate }
      compiles = Array.new(2) do
        1500.times do
          to, first, second = Array.new(3) { random.rand(40) }
          [numbers, arrays].each { _1[to] = _1[first] * 0.5 + _1[second] * 0.5 }
        end
        Gpuarr.stats[:compiles]
      end
      other = DFloat.new(2000).fill(2).evaluate
      launches = Gpuarr.stats[:launches]
      p compiles.last < 140, compiles.uniq.size, (other * other + other).max, Gpuarr.stats[:launches] - launches
      p arrays.map { _1[7] } == numbers
    RUBY

    expect(printed.split).to eq %w[true 1 6.0 1 true]
  end

  it "fills a view with a sequence or a draw in one launch" do
    view = Gpuarr::SFloat.zeros(300, 400).evaluate[1.., (0..) % 2]

    expect(%i[rand_norm seq].map { |fill| stats_of { view.public_send(fill) } }).to all(include(launches: 1))
    expect(view[298, 199]).to eq(299 * 200 - 1)
  end

  it "gathers an indexed view at most once for an expression that reads it twice" do
    rows = Gpuarr::SFloat.new(300, 400).seq.evaluate[[*0...300].reverse, true]

    expect([-> { rows * rows }, -> { rows.diff }].map { |work| stats_of { work.call.evaluate } })
      .to all(include(launches: be <= 2))
    expect([(rows * rows)[299, 3], rows.diff(axis: 0).minmax]).to eq([9, [-400, -400]])
  end

  describe "indices whose limits follow from how they were computed" do
    let(:table) { Gpuarr::DFloat.new(20_000).seq(0.5).evaluate }
    let(:known) { (Gpuarr::Int32.new(30_000).seq % 19_999).evaluate.tap { table[_1] } }
    let(:unknown) { Gpuarr::Int32.new(30_000).seq(-5000).evaluate }

    it "are stored with no pass to check them" do
      frames = Gpuarr::Int32.new(100, 1).seq.evaluate * 190 + Gpuarr::Int32.new(300).seq.evaluate
      all = [known + 1, 19_999 - known, unknown.clip(0, 19_999), unknown & 255, frames]
      launches = all.map { |indices| stats_of { table[indices] }[:launches] }

      expect(launches).to all(be <= 1)
      expect(all.map { table[_1].to_a }).to eq(all.map { (Gpuarr::DFloat.cast(_1) + 0.5).to_a })
    end

    it "are still checked where they may pass the end, count from it or wrap" do
      wrapped = Gpuarr::Int32.cast(Gpuarr::Int8.new(30_000).seq)

      expect { table[known + 2] }.to raise_error(IndexError, /20000/)
      expect { table[unknown.clip(0, 20_000)] }.to raise_error(IndexError, /20000/)
      expect { table[known * (2**30)] }.to raise_error(IndexError)
      expect([table[known - 1][0], table[wrapped][128], table[unknown % 7][0]]).to eq [19_999.5, 19_872.5, 19_998.5]
    end
  end

  it "schedules a loop once, whatever its scalars and wherever its window lies" do
    series = Gpuarr::DFloat.new(200_000).seq.evaluate
    turn = ->(i) { ((series[(2 * i)...((2 * i) + 5000)] - i) * (i + 0.5)).abs.max }

    expect(stats_of { 500.times(&turn) }).to include(schedules: be <= 1, launches: 500)
    expect(turn.call(10)).to eq(5009 * 10.5)
  end

  it "settles a loop that keeps a few elements of each step" do
    x = Gpuarr::DFloat.zeros(200_000).evaluate
    heads = nil
    cost = stats_of { heads = Array.new(500) { (x = x * 0.5 + 1)[0...10].dup }.map(&:sum) }

    expect([cost[:compiles] <= 15, heads.values_at(0, 1, -1)]).to eq [true, [10, 15, 20]]
  end

  describe "small results of large arrays" do
    def batch = Gpuarr::DFloat.new(2000, 1000).seq.evaluate

    def growth
      before = Gpuarr.trim.then { Gpuarr.stats[:bytes_in_use] }
      [yield, Gpuarr.stats[:bytes_in_use] - before]
    end

    it "let go of an array that is freed" do
      means, bytes = growth { Array.new(12) { batch.then { |all| all.mean(axis: 0).tap { all.free } } } }

      expect([bytes < 1 << 20, means.map { _1[1] }.uniq]).to eq [true, [999_501]]
    end

    it "let go of the arrays that nothing else holds, on trim" do
      heads, bytes = growth { Array.new(12) { batch[0...5, true].dup }.tap { Gpuarr.trim } }

      # Ruby scans its stack conservatively, so one batch may still look alive.
      expect([bytes < 17 << 20, heads.map(&:max).uniq]).to eq [true, [4999]]
    end
  end

  array_bytes = CountedLoops::SIZE * 8

  # The most launches that a turn may take.
  { decay: 1, decay_with_sum: 2, newton: 3, conjugate_gradient: 5, running_total: 2, batch_means: 2, optimiser: 2,
    row_by_row: 2 }.each do |name, launches|
    it "stays bounded in 1,000 turns of #{name}", :aggregate_failures do
      environment = { "GPUARR_FUSION" => "on", "GPUARR_DEVICE" => ("cuda" if two_devices?) }.compact
      output, status = Open3.capture2(environment, *Scripts::RUBY, "#{__dir__}/support/counted_loops.rb", name.to_s)
      expect(status).to be_success
      JSON.parse(output, symbolize_names: true) => { before:, quarters:, peak:, right: }
      per_quarter = [before, *quarters].each_cons(2).map { |from, to| to[:launches] - from[:launches] }

      expect(right).to be(true)
      expect(quarters.last[:compiles] - before[:compiles]).to be_between(1, 15)
      expect(per_quarter).to all(be <= launches * CountedLoops::TURNS / 4 + 10)
      expect(quarters.last[:bytes_allocated]).to be <= 8 * array_bytes * CountedLoops::TURNS
      expect(quarters.map { _1[:bytes_in_use] - before[:bytes_in_use] }).to all(be <= 64 * array_bytes)
      # On the GPU, garbage may fill a share of the free memory before it is collected.
      expect(peak).to be < 600 * array_bytes if Gpuarr.device == :cpu
    end
  end
end
