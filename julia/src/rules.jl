# Growing an equation into a rule: a second criterion joined by AND or OR, or a band.

const BINS = 16
const JOINS_TRIED = 3

function binned(spreads::Vector{Spread})
    bins = ones(UInt8, length(spreads[1].values), length(spreads))
    for (input, spread) in enumerate(spreads)
        edges = [quantile(spread.sorted, bin / BINS) for bin in 1:(BINS - 1)]
        place, values = view(bins, :, input), spread.values
        for edge in edges
            # faster than a search, whose branches cannot be predicted
            place .+= values .> edge
        end
    end
    return bins
end

"The rows with `input` above or below `edge`, which the anchor scores too high (AND) or too low."
struct Tail
    input::Int
    edge::Float64
    above::Bool
    too_high::Bool
    gain::Float64
end

"For each input, the tail in which the anchor's logits are furthest off."
function worst_tails(screen::Screen, fitter::Fitter)
    (; residual, curvature) = fitter.current
    spend!(fitter, 30 * length(screen.spreads))
    residuals, curvatures = zeros(BINS), zeros(BINS)
    tails = map(enumerate(screen.spreads)) do (input, spread)
        fill!(residuals, 0)
        fill!(curvatures, 0)
        @inbounds for row in eachindex(residual)
            residuals[screen.bins[row, input]] += residual[row]
            curvatures[screen.bins[row, input]] += curvature[row]
        end
        worst = Tail(input, 0.0, false, false, 0.0)
        for bin in 1:(BINS - 1), above in (false, true)
            part = above ? ((bin + 1):BINS) : (1:bin)
            pull = sum(view(residuals, part))
            gain = pull^2 / (sum(view(curvatures, part)) + 1.0e-4)
            if gain > worst.gain
                worst = Tail(input, quantile(spread.sorted, bin / BINS), above, pull < 0, gain)
            end
        end
        worst
    end
    return sort!(filter!(tail -> tail.gain > 0, tails); by = tail -> -tail.gain)
end

"`parent`, joined to a threshold that overrules it in `tail`."
function joined(parent::Equation, tail::Tail, spread::Spread)
    (; form, logit) = parent
    by_ratio = form.logged && is_positive(spread) && !is_offset(spread)
    place = by_ratio ? log : identity
    width = place(quantile(spread.sorted, 0.95)) - place(quantile(spread.sorted, 0.05))
    # The new criterion's logit is 0 at the edge, and changes by 8 across the input's values.
    slope = (tail.above == tail.too_high ? -8 : 8) / width / logit.scale
    level = -logit.offset / logit.scale
    input = op(tail.input)
    if by_ratio
        slope = copysign(clamp(abs(slope), 0.1, 5), slope)
        size = exp(level - slope * log(tail.edge))
        criterion = [constant(size), input, constant(slope), op(POWER), op(MULTIPLY)]
    else
        criterion = [
            constant(slope),
            input,
            constant(tail.edge - level / slope),
            op(SUBTRACT),
            op(MULTIPLY),
        ]
        form.logged && push!(criterion, op(EXP))
    end
    join = op(tail.too_high == (logit.scale > 0) ? MIN : MAX)
    return Form([form.program; criterion; join], form.logged)
end

"Bands of the loaded `form`, about the middle of each class."
function bands(fitter::Fitter, form::Form)
    theta, (; sides, weights) = fitter.kernel.values[end], fitter.likelihood
    return map((1, -1)) do side
        total = mass = 0.0
        @inbounds for row in eachindex(sides)
            weight = weights[row] * fitter.tame[row] * (sides[row] == side)
            total += weight * theta.column[row]
            mass += weight
        end
        middle = theta.scale * total / mass + theta.shift
        about = form.logged ?
            [constant(exp(middle)), op(DIVIDE), op(LOG)] :
            [constant(middle), op(SUBTRACT)]
        Form([form.program; about; op(ABS)], false)
    end
end

"Call `visit` on rules that hold `parent`, which must be the anchor."
function each_rule(visit, screen::Screen, archive::Archive, parent::Equation)
    (; grammar, fitter) = archive
    has_template(grammar) && return
    program, rules = parent.form.program, Form[]
    allows(grammar, ABS) &&
        !is_rule(program, length(program)) &&
        append!(rules, bands(fitter, parent.form))
    if allows(grammar, MIN) || allows(grammar, MAX)
        for tail in first(worst_tails(screen, fitter), JOINS_TRIED)
            push!(rules, joined(parent, tail, screen.spreads[tail.input]))
        end
    end
    foreach(visit, rules)
end
